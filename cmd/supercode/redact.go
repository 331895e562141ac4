package main

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
)

// redact takes secrets out of a harness's words, for a report that will be passed on: the values of this
// shell's secret variables, whatever has the form of a key, and a URL's password. The home directory becomes ~.
func redact(text string) string {
	const mark, shortest = "[redacted]", 8
	secretName := regexp.MustCompile(`KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|AUTH|HEADERS`)
	var secrets []string
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); len(value) >= shortest && secretName.MatchString(strings.ToUpper(name)) {
			secrets = append(secrets, value)
		}
	}
	// One may be part of another.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, mark)
	}
	text = regexp.MustCompile(`\b(sk-|AIza|eyJ|Bearer )[\w.*-]{8,}`).ReplaceAllString(text, mark)
	text = regexp.MustCompile(`://[^/\s@]+@`).ReplaceAllString(text, "://"+mark+"@")
	if home, err := os.UserHomeDir(); err == nil && home != "/" {
		text = strings.ReplaceAll(text, home+"/", "~/")
	}
	return text
}
