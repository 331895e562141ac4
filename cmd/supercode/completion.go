package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"supercode/bus"
)

// bashWords replaces the function with which cobra's script splits the line. That one needs
// the bash-completion package, which neither macOS nor a container has. Bash cuts words at = and :.
const bashWords = `
__supercode_init_completion()
{
    local i word last=
    words=()
    for ((i = 0; i <= COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ $word == [=:] || $last == [=:] ]]; then
            words[${#words[@]}-1]+=$word
        else
            words+=("$word")
        fi
        last=$word
    done
    cword=$((${#words[@]} - 1))
    cur=${words[cword]}
}`

func (a *app) completion() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print a shell's completions, which offer live names",
		Example: `
  eval "$(supercode completion bash)"   # in ~/.bashrc
  source <(supercode completion zsh)    # in ~/.zshrc, after compinit
  supercode completion fish > ~/.config/fish/completions/supercode.fish`,
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.FixedCompletions([]string{"bash", "zsh", "fish"}, cobra.ShellCompDirectiveNoFileComp),
	}
	return a.verb(cmd, func(_ context.Context, args []string) error {
		switch root := cmd.Root(); args[0] {
		case "bash":
			return errors.Join(root.GenBashCompletionV2(os.Stdout, true), write(bashWords+"\n"))
		case "zsh":
			return root.GenZshCompletion(os.Stdout)
		case "fish":
			return root.GenFishCompletion(os.Stdout, true)
		}
		return bus.Errorf(bus.Invalid, "there are no completions for %q; choose bash, zsh or fish", args[0])
	})
}
