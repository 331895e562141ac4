package home

import "path/filepath"

// RealPath gives an absolute path with no links in the part of it that exists, so that one directory has one name.
func RealPath(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if parent := filepath.Dir(path); err != nil && parent != path {
		return filepath.Join(RealPath(parent), filepath.Base(path))
	}
	return resolved
}
