package folder_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
)

func TestACopyInTheProjectsFolderIsNobodysData(t *testing.T) {
	f := storetest.New(t)
	settings := `grain: day, keys: {k: discover}, path: "{k}/{date}", run: x, watch: "**/*.csv"`
	f.Write("a/2024-03-01/part.csv", "1")
	f.Write("elsewhere.txt", "2")
	f.Must(os.Symlink("../../elsewhere.txt", filepath.Join(f.Dir, "a/2024-03-01/link")))
	f.Declare(settings, "")
	hash := f.Project.Datasets["d"].Job.Hash
	_, s := f.Open()
	where, err := s.(store.Keeper).SetAside(t.Context(), []string{"a"}, f.March(1, 1).Lo)
	f.Must(err)
	f.Mentions(f.Read(where+"/part.csv")+f.Read(where+"/link"), "12")
	f.Declare(settings, "")
	f.Expect("2024-03-01|a")
	if f.Project.Datasets["d"].Job.Hash != hash {
		t.Error("the copy became part of the job")
	}
}

func TestRemoveFollowsNoLink(t *testing.T) {
	f := storetest.New(t)
	f.Declare(`grain: day, keys: {k: discover}, path: "d/{k}/{year}-{month}-{day}", run: x`, "")
	f.Write("archive/2024-03-01/part", "kept")
	f.Write("d/a/2024-03-02/part", "")
	f.Write("d/a/2024-3-2/part", "")
	f.Must(os.Symlink("../../archive/2024-03-01", filepath.Join(f.Dir, "d/a/2024-03-01")))
	f.Must(os.Symlink("../archive", filepath.Join(f.Dir, "d/b")))
	_, s := f.Open()
	f.Must(s.(store.Remover).Remove(t.Context(), store.Slice{Keys: []string{"a"}, Periods: f.March(1, 2)}))
	if s.(store.Remover).Remove(t.Context(), store.Slice{Keys: []string{"b"}, Periods: f.March(1, 1)}) == nil {
		t.Error("a partition behind a link was removed")
	}
	f.Read("archive/2024-03-01/part")
	left, err := os.ReadDir(filepath.Join(f.Dir, "d"))
	if err != nil || len(left) != 1 {
		t.Errorf("the root holds %v, %v", left, err)
	}
}
