package main

import (
	"context"

	"github.com/spf13/cobra"

	"supercode/bus"
	"supercode/bus/client"
)

func (a *app) bus() *cobra.Command {
	const example = `
  eval "$(supercode bus env)"; nats subscribe 'sc.mail.reviewer.>'
  nats request cmd.message.send '{"to": "reviewer", "body": "The build is red."}'
  nats --js-api-prefix "$NATS_JS_API_PREFIX" subscribe --stream EVENTS --all 'log.mail.reviewer.>'`
	return group("bus", "Connect other programs to the bus", example,
		a.verb(&cobra.Command{
			Use:   "env",
			Short: "Print how a NATS client connects, as shell variables",
			Long: `Prints how a NATS client connects, as shell variables. Whoever has them acts as the owner.
Events are published on sc.FAMILY.MAILBOX.VERB, and kept in stream EVENTS under log.FAMILY.MAILBOX.VERB.
MAILBOX is the last part of an agent's address, which may differ from its name.
To send mail, make a request on cmd.message.send: only the daemon publishes events.`,
			Example: example,
			Args:    arguments(0, 0),
		}, func(ctx context.Context, _ []string) error {
			access, err := client.Request(ctx, a.line, bus.BusAccess, bus.None{})
			if err != nil {
				return err
			}
			return result(a, access, "export NATS_URL='%s'\nexport NATS_USER='%s'\nexport NATS_PASSWORD='%s'\nexport NATS_JS_API_PREFIX='%s'",
				access.URL, access.User, access.Password, access.JetStreamPrefix)
		}),
	)
}
