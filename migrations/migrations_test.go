package migrations

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"testing"
)

// A database that has run a migration never runs it again, so an edit would leave it behind.
func TestMigrationsAreNeverEdited(t *testing.T) {
	frozen := map[string]string{
		"00001_core.sql":     "acc210fde32dd7a34c1d36718255e1ebfa44be7549c781ab24acf71663e9aaf2",
		"00002_triggers.sql": "48e3655f4ffce4980e7952728987ca11306a8162758da81dd766290297f778bd",
	}
	for name, want := range frozen {
		content, err := FS.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%x", sha256.Sum256(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")))); got != want {
			t.Errorf("%s was edited: undo that, and add a new migration", name)
		}
	}
}
