package stdio

import (
	"errors"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
)

// Literal keeps text from being run as a command, by putting an invisible word joiner before a leading / or $.
func Literal(text string) string {
	if start := strings.TrimLeft(strings.TrimSpace(text), "\ufeff \t\r\n"); strings.HasPrefix(start, "/") || strings.HasPrefix(start, "$") {
		return "\u2060" + text
	}
	return text
}

// Block is a piece of content, in the form that pi and ACP have in common.
type Block struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	MimeType string `json:"mimeType,omitempty"`
	Data     []byte `json:"data,omitempty"`
}

// Images reads an input's images. It refuses an empty input.
func Images(in harness.Input) ([]Block, error) {
	if strings.TrimSpace(in.Text) == "" && len(in.Images) == 0 {
		return nil, errors.New("the input is empty; give some text or an image")
	}
	var blocks []Block
	for _, image := range in.Images {
		data, err := harness.ReadImage(image)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, Block{Type: "image", MimeType: image.MediaType, Data: data})
	}
	return blocks, nil
}

// ErrBlind refuses an input whose images the harness would keep from that model.
func ErrBlind(model string) error {
	return bus.Errorf(bus.Unsupported, "the model %s takes no images; send the text alone, or use an agent with another model", model)
}

// Denial is the input that tells the model why a request was denied, where the answer itself has no room for that.
func Denial(reason string) string { return "Your user denied that request: " + reason }
