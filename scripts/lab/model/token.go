package model

import "supercode/bus"

// Token gives a word that occurs nowhere else, to look for in what the model was told: "tok" and 8 hex digits.
func Token() string { return "tok" + bus.RandomHex(4) }
