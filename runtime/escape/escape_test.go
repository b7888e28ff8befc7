package escape

import "testing"

func TestTerminal(t *testing.T) {
	for _, tt := range []struct{ name, text, want string }{
		{"plain text", "Café 咖啡\tand\nmore", "Café 咖啡\tand\nmore"},
		{"colour", "\x1b[31mred", `\x1b[31mred`},
		{"a carriage return", "safe\rharm", `safe\x0dharm`},
		{"CRLF", "one\r\ntwo", "one\ntwo"},
		{"DEL and C1, as JSON spells them", "\x7f\u009b", `\u007f\u009b`},
		{"a change of direction", "a\u202eb", `a\u202eb`},
		{"a tag character, as JSON spells it", "a\U000e0041", `a\udb40\udc41`},
		{"other invisible characters", "a\u200b\u2062\u3164\u2028é\U000e0100", `a\u200b\u2062\u3164\u2028é\udb40\udd00`},
		{"emoji and Persian", "❤\ufe0f\u200d🔥 1\ufe0f\u20e3 می\u200cروم", "❤\ufe0f\u200d🔥 1\ufe0f\u20e3 می\u200cروم"},
		{"joiners that shape nothing", "a\u200db é\u200d\u200c", `a\u200db é` + "\u200d" + `\u200c`},
		{"a bare C1 byte", "\x9b", "\ufffd"},
	} {
		if got := Terminal(tt.text); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}
