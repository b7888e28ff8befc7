module openprogram.internal/authority

go 1.26.0

require (
	github.com/bmatcuk/doublestar/v4 v4.10.7
	golang.org/x/text v0.45.0
	pgregory.net/rapid v1.3.0
)
