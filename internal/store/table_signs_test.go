package store_test

import (
	"fmt"
	"testing"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
)

func TestAKeyValueThatLooksLikeATablesLogFailsItsOwnTask(t *testing.T) {
	for _, root := range []string{"out", "s3://lake/out"} {
		for _, value := range []string{"_delta_log", ".hoodie", "base_0000001"} {
			f := storetest.New(t)
			stage := func(below string) (staging, direct error) {
				f.Declare(`grain: day, keys: {k: ["`+value+`"]}, run: x, path: "`+root+below+`"`, "")
				_, s := f.Open()
				slice := store.Slice{Keys: []string{value}, Periods: f.March(1, 1)}
				_, staging = s.(store.Stager).Stage(store.Target{Slice: slice})
				_, direct = s.(store.Stager).Direct(slice.Keys, slice.Periods.Lo)
				return staging, direct
			}
			for _, below := range []string{"/{date}/{k}", "/{k}/{date}.csv"} {
				staging, direct := stage(below)
				for _, err := range []error{staging, direct} {
					f.Mentions(fmt.Sprint(err), value, "would be taken for part of")
					if fault.KindOf(err) != fault.Unmet {
						t.Errorf("%s%s: more than the task fails: %v", root, below, err)
					}
				}
			}
			staging, direct := stage("/{date}/k={k}")
			f.Must(staging)
			f.Must(direct)
		}
	}
}
