// Package browser drives the Chromium that is in PATH, with a world's environment and a profile inside that world.
package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"supercode/scripts/lab/world"
)

// Screen is what a page is shown on.
type Screen struct {
	Width, Height int64
	Touch, Dark   bool
}

// The screens.
var (
	Desktop = Screen{Width: 1280, Height: 800}
	Phone   = Screen{Width: 390, Height: 800, Touch: true}
)

// Browser is a Chromium with one tab. It can reach nothing but 127.0.0.1.
type Browser struct {
	ctx  context.Context
	stop context.CancelFunc

	listening sync.WaitGroup
	mu        sync.Mutex
	faults    []error
}

// Start starts a browser. Close it before the world.
func Start(w *world.World, screen Screen) (*Browser, error) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return nil, fmt.Errorf("%w; run scripts/install-tools", err)
	}
	profile, err := os.MkdirTemp(w.Dir, "chromium")
	if err != nil {
		return nil, err
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.UserDataDir(profile), chromedp.NoInheritEnv, chromedp.Env(w.Environ()...),
		chromedp.StartTimeout(world.Patience), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root it does not start otherwise
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	ctx, _ := chromedp.NewContext(allocator) // it ends with the allocator
	b := &Browser{ctx: ctx, stop: stop}
	// The browser lives as long as the context of its first action.
	if err := chromedp.Do(ctx); err != nil {
		stop()
		return nil, err
	}
	console := chromedp.Console(ctx)
	b.listening.Go(func() {
		for message, err := range console {
			if err == nil {
				b.note(message)
			}
		}
	})
	if err := b.Show(screen); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// note keeps the console's errors, which include breaches of the content policy. A connection may fail while the daemon is away.
func (b *Browser) note(message chromedp.ConsoleMessage) {
	unreachable := strings.HasPrefix(message.Text, "WebSocket ") || strings.Contains(message.Text, "net::ERR_")
	if message.IsException() || message.Type == chromedp.ConsoleError && !unreachable {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.faults = append(b.faults, fmt.Errorf("%s:%d: %s", message.URL, message.Line+1, message))
	}
}

// Close ends the browser, and fails if its console has shown an error.
func (b *Browser) Close() error {
	ctx, cancel := context.WithTimeout(b.ctx, world.Patience)
	defer cancel()
	_ = chromedp.Cancel(ctx) // stop kills one that has not left in good order
	b.stop()
	b.listening.Wait()
	return errors.Join(b.faults...)
}

// Show changes the screen.
func (b *Browser) Show(screen Screen) error {
	var options []chromedp.EmulateViewportOption
	if screen.Touch {
		options = append(options, chromedp.EmulateMobile, chromedp.EmulateTouch)
	}
	scheme := emulation.MediaFeature{Name: "prefers-color-scheme", Value: "light"}
	if screen.Dark {
		scheme.Value = "dark"
	}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{&scheme}})
	return errors.Join(err, b.do(chromedp.EmulateViewport(screen.Width, screen.Height, options...)))
}

// Open loads a page anew, even if only the fragment of its address differs from that of the last.
func (b *Browser) Open(url string) error {
	return b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

// Picture gives the screen as a PNG.
func (b *Browser) Picture() ([]byte, error) { return run(b, chromedp.CaptureScreenshot()) }

func (b *Browser) do(steps ...chromedp.Action[chromedp.Void]) error {
	_, err := run(b, chromedp.Steps(steps...))
	return err
}

func run[T any](b *Browser, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, world.Patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}
