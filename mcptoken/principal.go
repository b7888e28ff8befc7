package mcptoken

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

const principalPrefix = "owner/install/"

type ownerRecord struct {
	Principal string `json:"principal_id"`
}

// Principal returns the id of this installation's owner, which outlasts any
// token. The first call makes it; the directory must exist.
func (d Dir) Principal() (string, error) {
	path := d.file("owner.json")
	id, err := d.readPrincipal(path)
	if errors.Is(err, fs.ErrNotExist) {
		// If several processes race, one link succeeds and all of them read that id.
		if err := d.install(path, newOwnerRecord(), os.Link); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", fmt.Errorf("save the owner's id: %w; see that %s exists, is writable and its disk has room", err, d)
		}
		id, err = d.readPrincipal(path)
	}
	if err != nil {
		return "", fmt.Errorf("cannot use %s: %w; restore it from a backup, or move it away to have a new id made", path, err)
	}
	return id, nil
}

func newOwnerRecord() []byte {
	var id [8]byte
	rand.Read(id[:])
	record, _ := json.Marshal(ownerRecord{principalPrefix + hex.EncodeToString(id[:])}) // A string always marshals.
	return append(record, '\n')
}

func (d Dir) readPrincipal(path string) (string, error) {
	content, info, err := readSmallFile(path)
	if err != nil {
		return "", err
	}
	if d.isDraft(info) { // Its writer was killed, or is about to remove the draft itself.
		_ = d.change(func() error { return nil }) // A read-only directory is no reason to refuse the id.
	}
	var record ownerRecord
	err = json.Unmarshal(content, &record)
	digits, ok := strings.CutPrefix(record.Principal, principalPrefix)
	if err != nil || !ok || len(digits) != 16 || strings.Trim(digits, "0123456789abcdef") != "" {
		return "", errors.New(`it does not hold {"principal_id":"` + principalPrefix + `<16 hex digits>"}`)
	}
	return record.Principal, nil
}
