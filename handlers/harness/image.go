package harness

import (
	"encoding/base64"
	"fmt"
	"os"

	"supercode/bus"
)

// ReadImage gives an attachment's bytes.
func ReadImage(image bus.Image) ([]byte, error) {
	data, err := os.ReadFile(image.Path)
	if err != nil {
		return nil, fmt.Errorf("an image cannot be read: %w", err)
	}
	return data, nil
}

// DataURL spells an image as a URL that holds it.
func DataURL(mediaType string, data []byte) string {
	return "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data)
}
