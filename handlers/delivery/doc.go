// Package delivery decides what becomes of every message and input, and says why. It does no I/O and reads no clock.
//
// Step takes a mailbox's state, one observation and the time, and gives events and effects. The writer logs the events,
// and then steps every mailbox that they touch with bus.SawTime until nothing more follows. The mailer performs the
// effects. A session only reports what it sees. All the state is in the log, so a restart is one more observation.
//
// The invariants:
//
//  1. Nothing is given to a session before its attempt is in the log, and a mailbox has one begun attempt at most.
//  2. A delivery is in one open attempt at most, and while it is, it can be neither cancelled nor tried again.
//  3. An attempt is given back only on evidence: the door or the harness says that it did not arrive, or a conversation
//     that can no longer take it has been read to its end. Time alone proves nothing, since a terminal may be suspended.
//  4. An attempt in doubt stops all later ones, and giving one back overtakes the one that is begun. So the order holds.
//  5. Mail is delivered when the model is heard after that mail entered the conversation, and not before. Mail that has
//     entered is never given again: if no model has read it, a prompt points to it.
//  6. A turn's causes are those of all its inputs, and what it begins inherits them. Its text goes to an asker only if
//     every cause belongs to that ask, and is the answer only if nothing that the ask caused is outstanding.
//  7. An ask that a model has taken is always waiting for something that will come: a turn's end, its work, an answer,
//     the end of a pause or a prompt. With none of those it gets a prompt, and when prompts give nothing, it fails.
//  8. A step's receipts come first, and its bus.DeliveryFact rides in its last event. A crash between them leaves an
//     attempt or a turn open whose receipts are given already, and a receipt that says nothing new is dropped.
//     Only a fetch has its fact first, since it opens its attempt.
//
// An attempt moves like this, and from any state but entered it can also be given back:
//
//	begun ──▶ accepted ──▶ entered ──▶ closed, with its mail delivered
//	  │        │  │  ▲        ▲
//	  │        │  ▼  │        │
//	  │        │  held        │ the conversation has it
//	  │        ▼              │
//	  └────▶ in doubt ────────┘        accepted ──▶ discarded, until the turn's end says why
package delivery
