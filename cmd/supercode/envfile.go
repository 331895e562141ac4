package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"supercode/bus"
	"supercode/bus/sys/home"
)

const maxEnvFile = 1 << 20

func readEnvFile(typed string, into map[string]string) error {
	text, err := readLimited(typed)
	if err == nil {
		err = parseEnv(text, into)
	}
	if err != nil {
		return bus.Errorf(bus.Invalid, "--env-file %s: %v", typed, err)
	}
	return nil
}

func readLimited(typed string) (string, error) {
	path, err := home.Absolute(typed)
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxEnvFile+1))
	if len(data) > maxEnvFile {
		return "", errors.New("it is over the limit of 1 MiB")
	}
	return string(data), err
}

// parseEnv reads K=V lines. The dotenv libraries expand $ in a value, which
// corrupts passwords, and quote the file in their errors, which shows them.
func parseEnv(text string, into map[string]string) error {
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff"))
	for rest := text; rest != ""; {
		line, after, _ := strings.Cut(rest, "\n")
		if trimmed := strings.TrimSpace(line); trimmed != "" && trimmed[0] != '#' {
			var err error
			if after, err = parseAssignment(rest, into); err != nil {
				return fmt.Errorf("line %d %w", 1+strings.Count(text[:len(text)-len(rest)], "\n"), err)
			}
		}
		rest = after
	}
	return nil
}

// parseAssignment reads the K=V that text starts with, and gives the lines after it.
func parseAssignment(text string, into map[string]string) (rest string, err error) {
	line, rest, _ := strings.Cut(text, "\n")
	left, value, found := strings.Cut(line, "=")
	words := strings.Fields(left)
	if len(words) == 2 && words[0] == "export" {
		words = words[1:]
	}
	if !found || len(words) != 1 || !isVariableName(words[0]) {
		return "", errors.New("is not NAME=VALUE")
	}
	quoted := strings.TrimLeft(value, " \t")
	if quoted == "" || quoted[0] != '"' && quoted[0] != '\'' {
		value, _, _ = strings.Cut(value, " #")
		value, _, _ = strings.Cut(value, "\t#")
		into[words[0]] = strings.TrimSpace(value)
		return rest, nil
	}
	value, rest, closed := unquote(text[len(line)-len(quoted):])
	if !closed {
		return "", errors.New("opens a quote that is never closed")
	}
	line, rest, _ = strings.Cut(rest, "\n")
	if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
		return "", errors.New("has text after its closing quote")
	}
	into[words[0]] = value
	return rest, nil
}

// unquote reads the quoted text that text starts with. As in a shell, only double quotes have escapes.
func unquote(text string) (value, rest string, closed bool) {
	var out strings.Builder
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return out.String(), text[i+1:], true
		}
		if text[0] == '"' && text[i] == '\\' && i+1 < len(text) && strings.IndexByte("\"\\$`", text[i+1]) >= 0 {
			i++
		}
		out.WriteByte(text[i])
	}
	return "", "", false
}
