package stdio

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"supercode/bus"
	"supercode/handlers/harness"
)

// Once runs a command to its end, with prompt on its stdin, and gives what it printed.
func Once(ctx context.Context, launch harness.Launcher, command harness.Command, prompt string) (string, error) {
	process, err := launch(command)
	if err != nil {
		return "", err
	}
	var feeding sync.WaitGroup
	defer feeding.Wait()
	defer process.Stop()
	defer context.AfterFunc(ctx, process.Stop)()
	feeding.Go(func() {
		_, _ = io.WriteString(process.Stdin(), Literal(prompt)) // its exit status tells of a failure
		_ = process.Stdin().Close()
	})
	text, err := io.ReadAll(io.LimitReader(process.Stdout(), bus.MaxBody+1))
	if len(text) > bus.MaxBody {
		return "", fmt.Errorf("%s printed more than %d MiB", command.Argv[0], bus.MaxBody>>20)
	}
	<-process.Done()
	return strings.TrimSpace(string(text)), cmp.Or(ctx.Err(), err, process.Err())
}
