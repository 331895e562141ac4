// Package attachment turns the images of an HTTP request into private files,
// since they can outgrow a bus message.
package attachment

import (
	"encoding/base64"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/bus/sys/home"
)

// MaxImages is how many images one input may have.
const MaxImages = 20

const directory = "attachments"

// Save writes the images of data URLs to temporary files. It fetches nothing.
// A runtime that accepts them in a bus.Input removes them when it has done with
// them; if the input is refused, the caller must Discard them.
func Save(dir home.Dir, urls []string) (images []bus.Image, err error) {
	if len(urls) > MaxImages {
		return nil, bus.Errorf(bus.Invalid, "an input has %d images at most, not %d", MaxImages, len(urls))
	}
	for i, url := range urls {
		image, err := save(dir, url)
		if err != nil {
			Discard(images)
			return nil, bus.Errorf(bus.CodeOf(err), "image %d: %v", i+1, err)
		}
		images = append(images, image)
	}
	return images, nil
}

func save(dir home.Dir, url string) (bus.Image, error) {
	header, encoded, _ := strings.Cut(strings.TrimSpace(url), ",")
	if header = strings.ToLower(header); !strings.HasPrefix(header, "data:") || !strings.HasSuffix(header, ";base64") {
		return bus.Image{}, bus.Errorf(bus.Invalid, "supercode fetches no URL and reads no path; send the image itself, as data:image/png;base64,…")
	}
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	if err != nil {
		return bus.Image{}, bus.Errorf(bus.Invalid, "it is not valid base64: %v", err)
	}
	// The bytes decide, since a model refuses a mislabelled image in every later turn too.
	image := bus.Image{MediaType: http.DetectContentType(data), Path: dir.Path(directory, bus.RandomHex(12)), Temporary: true}
	switch image.MediaType {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
	default:
		return bus.Image{}, bus.Errorf(bus.Invalid, "it is not a PNG, JPEG, GIF or WebP image; convert it to one of those")
	}
	if err := dir.CheckRoom(len(data)); err != nil {
		return bus.Image{}, err
	}
	if err := os.MkdirAll(dir.Path(directory), 0o700); err != nil {
		return bus.Image{}, err
	}
	if err := os.WriteFile(image.Path, data, 0o600); err != nil {
		os.Remove(image.Path)
		return bus.Image{}, err
	}
	return image, nil
}

// Discard removes the files of the images that are temporary.
func Discard(images []bus.Image) {
	for _, image := range images {
		if image.Temporary {
			os.Remove(image.Path)
		}
	}
}

// Sync puts on disk the images of an input that is about to be accepted.
func Sync(images []bus.Image) error {
	for _, image := range images {
		if !image.Temporary {
			continue
		}
		if err := errors.Join(home.Sync(image.Path), home.Sync(filepath.Dir(image.Path))); err != nil {
			return err
		}
	}
	return nil
}

// Sweep removes what an earlier daemon left behind, but for the images of inputs that may yet be given.
func Sweep(dir home.Dir, keep []bus.Image) (err error) {
	files, _ := os.ReadDir(dir.Path(directory)) // there is none before the first image
	for _, file := range files {
		if !slices.ContainsFunc(keep, func(image bus.Image) bool { return filepath.Base(image.Path) == file.Name() }) {
			err = errors.Join(err, os.Remove(dir.Path(directory, file.Name())))
		}
	}
	return err
}
