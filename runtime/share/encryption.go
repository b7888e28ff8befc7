package share

import (
	"cmp"
	"errors"
	"io/fs"
	"os"

	"openprogram.internal/authority"
	"openprogram.internal/runtime/internal/mounts"
	"openprogram.internal/runtime/share/internal/gitrules"
)

var errEncrypted = errors.New("under an encrypting git filter")

// Encrypted reports whether git stores the file at path encrypted, or whether
// that cannot be told. The path need not exist, nor be in a share.
func (s *Set) Encrypted(path authority.Path) bool {
	info, err := os.Stat(path.Real)
	return s.encryption().check(path, err == nil && info.IsDir()) != nil
}

// encryption finds the files that a filter such as git-crypt keeps in clear
// only on this disk. It serves a single call.
type encryption struct {
	attributes *gitrules.Attributes
	mounts     mounts.Table
}

func (s *Set) encryption() encryption {
	return encryption{s.global.Attributes(), s.mounts.Table()}
}

// check fails if path is encrypted under any name that it has, or if its
// attributes cannot be read. Only the latter can hide a directory.
func (e encryption) check(path authority.Path, isDir bool) error {
	err := e.checkName(path.Real, isDir)
	if path.Named != path.Real {
		err = cmp.Or(err, e.checkName(path.Named, isDir))
	}
	for _, name := range e.mounts.OtherNames(path.Real) {
		// A mount often comes from a place that only root may enter.
		if other := e.checkName(name.Path, isDir); !errors.Is(other, fs.ErrPermission) {
			err = cmp.Or(err, other)
		}
	}
	return err
}

func (e encryption) checkName(abs string, isDir bool) error {
	if isDir {
		return e.attributes.Read(abs)
	}
	encrypted, err := e.attributes.Encrypts(abs)
	if encrypted {
		return errEncrypted
	}
	return err
}
