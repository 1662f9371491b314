package sql

import "time"

// settledBelow returns the ordinal below which a pass that begins now sees every row that there will be.
//
// A time is evidence of itself: once one is visible, the window has passed for those that far before
// it. That holds on a replica too, and whatever the clocks say, which only keep a date in the future
// from counting. A number says nothing of its age, so the window runs from when it was sighted. The
// sighted value itself stays open to more rows, unless there are too many to remember.
func (f *follower) settledBelow(highest sighting) int64 {
	below := f.Floor
	if f.Kind != number && !highest.Asked.IsZero() {
		below = max(below, highest.Value-f.window.Microseconds())
	}
	switch {
	case !f.ripe(f.Sighted):
	case f.Crowded:
		below = max(below, f.Sighted.Value+1)
	case f.Kind == number:
		below = max(below, f.Sighted.Value)
	}
	return below
}

// ripe reports whether the window had passed since s when the present pass began.
func (f *follower) ripe(s sighting) bool {
	return !s.Answered.IsZero() && f.began.Sub(s.Answered) >= f.window
}

// present returns the lowest ordinal that the column's times may have from now on.
func (f *follower) present() int64 {
	if f.Kind == instant {
		return f.began.UnixMicro()
	}
	const longestShift = 3 * time.Hour // local times skip or repeat when summer time begins or ends
	_, before := f.began.Add(-f.window - longestShift).In(f.zone).Zone()
	_, after := f.began.Add(longestShift).In(f.zone).Zone()
	return f.began.Add(time.Duration(min(before, after)) * time.Second).UnixMicro()
}

// timeOf returns the time of a row with the given ordinal. For a number it is when the row was read.
func (f *follower) timeOf(ordinal int64) time.Time {
	switch t := time.UnixMicro(ordinal).UTC(); f.Kind {
	case instant:
		return t
	case localTime:
		return time.Date(1970, 1, 1, 0, 0, int(t.Unix()), t.Nanosecond(), f.zone)
	}
	return f.began
}
