package sessions_test

import (
	"context"
	"fmt"
	"os"

	"openprogram.internal/sessions"
)

// A turn is stored in one project, and cannot be found from another.
func Example() {
	ctx := context.Background()
	stateDir, err := os.MkdirTemp("", "state")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(stateDir)
	store := sessions.New(stateDir)
	defer store.Close()

	session := sessions.Session{ID: sessions.NewSessionID()}
	turn, err := store.For("/src/shop").StartTurn(ctx, session, sessions.Message{Text: "Why is checkout slow?"})
	if err != nil {
		panic(err)
	}
	defer turn.Close()
	if _, err := turn.Append(ctx, sessions.Message{Kind: sessions.Answer, Text: "The orders table has no index."}); err != nil {
		panic(err)
	}

	for _, project := range []string{"/src/shop", "/src/blog"} {
		hits, err := store.For(project).SearchSessions(ctx, "indexes", 10)
		if err != nil {
			panic(err)
		}
		fmt.Println(project, "finds", len(hits))
		for _, hit := range hits {
			fmt.Println(hit.Title, "→", hit.Snippet)
		}
	}
	// Output:
	// /src/shop finds 1
	// Why is checkout slow? → The orders table has no index.
	// /src/blog finds 0
}
