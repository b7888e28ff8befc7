module openprogram.internal/authority

go 1.26.0

require (
	github.com/bmatcuk/doublestar/v4 v4.10.7 // indirect
	go.uber.org/goleak v1.3.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.45.0 // indirect
	pgregory.net/rapid v1.3.0 // indirect
)
