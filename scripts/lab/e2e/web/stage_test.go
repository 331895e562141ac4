// Package web uses the owner's page in a real browser, with real harnesses behind it.
package web

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/browser"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

var pictures = flag.String("pictures", "", "keep pictures of the page in this `directory`")

// stage is a world whose page is open in a browser.
type stage struct {
	*world.World
	browser *browser.Browser
	screen  browser.Screen
	link    string
}

func newStage(t *testing.T, screen browser.Screen, harnesses ...string) *stage {
	s := &stage{World: world.ForTest(t, harnesses...), screen: screen}
	s.link = world.MustJSON[bus.WebLink](t, s.World, "web").URL
	s.browser = must.Get(browser.Start(s.World, screen))(t)
	t.Cleanup(func() {
		if err := s.browser.Close(); err != nil {
			t.Errorf("the browser's console: %v", err)
		}
	})
	must.Pass(t, s.browser.Open(s.link))
	return s
}

func (s *stage) see(t *testing.T, selector, text string) {
	t.Helper()
	must.Pass(t, s.browser.See(browser.Element{Selector: selector, Text: text}))
}

func (s *stage) miss(t *testing.T, selector, text string) {
	t.Helper()
	must.Pass(t, s.browser.Miss(browser.Element{Selector: selector, Text: text}))
}

func (s *stage) click(t *testing.T, selector, text string) {
	t.Helper()
	must.Pass(t, s.browser.Click(browser.Element{Selector: selector, Text: text}))
}

func (s *stage) press(t *testing.T, keys string) {
	t.Helper()
	must.Pass(t, s.browser.Type(keys))
}

// visit goes to a section, and waits until its view has replaced the last.
func (s *stage) visit(t *testing.T, section string) {
	t.Helper()
	s.click(t, "#sections a", section)
	s.see(t, "#sections a[aria-current]", section)
}

func (s *stage) visitAgent(t *testing.T, name string) {
	t.Helper()
	s.visit(t, "Team")
	s.click(t, ".member b", name)
	s.see(t, "h1", name)
}

// write types in the view's own box, and sends.
func (s *stage) write(t *testing.T, text string) {
	t.Helper()
	s.click(t, "footer textarea", "")
	s.press(t, text)
	s.click(t, "footer button", "")
	must.Pass(t, s.browser.Until(`!document.querySelector('footer textarea').value`))
}

// look fails if anything sticks out sideways, on either screen. With -pictures, it keeps one of each, light and dark.
func (s *stage) look(t *testing.T, name string) {
	t.Helper()
	for device, screen := range map[string]browser.Screen{"desktop": browser.Desktop, "phone": browser.Phone} {
		must.Pass(t, s.browser.Show(screen))
		must.Pass(t, s.browser.Until(`[...document.querySelectorAll('html, .scroller, header')].every((e) => e.scrollWidth <= e.clientWidth)`))
		if *pictures == "" {
			continue
		}
		must.Pass(t, s.browser.Until(`!document.querySelector('.toast')`))
		for scheme, dark := range map[string]bool{"light": false, "dark": true} {
			screen.Dark = dark
			must.Pass(t, s.browser.Show(screen))
			must.Pass(t, os.WriteFile(filepath.Join(*pictures, name+"-"+device+"-"+scheme+".png"), must.Get(s.browser.Picture())(t), 0o600))
		}
	}
	must.Pass(t, s.browser.Show(s.screen))
}
