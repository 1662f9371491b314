package event

import "time"

// Watermark says that all that had reached an input by Time has been passed on.
// It is about arrival, and says nothing of the times inside the events.
type Watermark struct {
	Time time.Time
	// Ended is set when the input will give no more.
	Ended bool

	// An input that a group shares speaks only for the parts of it in Held. All lists every part.
	Held, All []string
	// HeldBy names whoever keeps Time back further upstream, if anybody does.
	HeldBy string
}
