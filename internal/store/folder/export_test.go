package folder

import "github.com/partita-dev/partita/internal/store"

const NoteSuffix, OldSuffix = noteSuffix, oldSuffix

func SwapInTwoSteps(s store.Store, staged, below string) error {
	return s.(*folderStore).swapInTwoSteps(staged, below)
}
