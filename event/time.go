package event

// TimeUnit guesses the unit of a time since 1970 from its count of whole digits, and returns the power of ten that makes
// it milliseconds. Up to 11 digits are seconds, which lasts until the year 5138; every three more are the next unit.
func TimeUnit(digits int) int { return 3 - 3*min(max(digits-9, 0)/3, 3) }
