package browser

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/chromedp/chromedp"

	"supercode/scripts/lab/world"
)

// Eval gives the value of a JavaScript expression, or of its promise.
func Eval[T any](b *Browser, expression string) (T, error) {
	return run(b, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Element is the first visible element that matches Selector and has Text in it.
type Element struct{ Selector, Text string }

// find is an expression for the element, or undefined.
func (e Element) find() string {
	names, _ := json.Marshal(e) // strings always marshal
	return fmt.Sprintf(`(({Selector, Text}) => [...document.querySelectorAll(Selector)].find((e) => e.checkVisibility() && e.textContent.includes(Text)))(%s)`, names)
}

// Until waits for a frame in which an expression is true.
func (b *Browser) Until(expression string) error {
	_, err := Eval[bool](b, fmt.Sprintf(`new Promise((resolve) => { const look = () => (%s) ? resolve(true) : requestAnimationFrame(look); look(); })`, expression))
	if err != nil {
		text, _ := Eval[string](b, "document.body.innerText") // it only explains the failure
		return fmt.Errorf("waiting for %s: %w\nthe page says:\n%.3000s", expression, err, text)
	}
	return nil
}

// See waits until there is such an element.
func (b *Browser) See(e Element) error { return b.Until(e.find()) }

// Miss waits until there is none.
func (b *Browser) Miss(e Element) error { return b.Until("!" + e.find()) }

// aim scrolls to an element and gives its middle. The page may move before the click lands, so one that lands elsewhere is swallowed.
const aim = `(() => {
	const target = %s;
	if (!target) return null;
	target.scrollIntoView({block: 'nearest'});
	removeEventListener('click', window.labGuard, true);
	window.labHit = false;
	window.labGuard = (event) => {
		window.labHit = target.contains(event.target);
		if (window.labHit) return removeEventListener('click', window.labGuard, true);
		event.preventDefault();
		event.stopImmediatePropagation();
	};
	addEventListener('click', window.labGuard, true);
	const box = target.getBoundingClientRect();
	return {X: box.x + box.width / 2, Y: box.y + box.height / 2};
})()`

// Click waits for an element and clicks it with the mouse, so it fails on one that is covered or off the screen.
func (b *Browser) Click(e Element) error {
	for began := time.Now(); time.Since(began) < world.Patience; {
		if err := b.See(e); err != nil {
			return err
		}
		at, err := Eval[*struct{ X, Y float64 }](b, fmt.Sprintf(aim, e.find()))
		if err != nil {
			return err
		}
		if at == nil {
			continue
		}
		if err := b.do(chromedp.MouseClickXY(at.X, at.Y)); err != nil {
			return err
		}
		if hit, err := Eval[bool](b, "window.labHit"); hit || err != nil {
			return err
		}
	}
	return fmt.Errorf("no click reaches %+v", e)
}

// Type presses a key for each character. Package chromedp/kb names the keys that have none.
func (b *Browser) Type(keys string) error { return b.do(chromedp.KeyEvent(keys)) }
