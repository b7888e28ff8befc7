package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"openprogram.internal/sessions"
)

func (p *program) usageCommand() command {
	var since time.Time
	by := sessions.ByDay
	return command{
		usage:   "mcp-serve usage",
		summary: "Show the requests, tokens and cost of every model.",
		example: "mcp-serve usage --since 7d --by model",
		listing: true,
		flags: func(fs *flag.FlagSet) {
			sinceFlag(fs, &since)
			var names []string
			for _, grouping := range sessions.Groupings() {
				names = append(names, string(grouping))
			}
			fs.Func("by", "sum by `KEY`: "+strings.Join(names, ", ")+" (default day)", func(value string) error {
				if !slices.Contains(names, value) {
					return errors.New("want one of " + strings.Join(names, ", "))
				}
				by = sessions.Grouping(value)
				return nil
			})
		},
		run: p.withStore(func(ctx context.Context, store *sessions.Store, _ []string) error {
			groups, err := store.Spending(ctx, since, by)
			if err != nil {
				return err
			}
			return p.printSpending(by, groups)
		}),
	}
}

func (p *program) printSpending(by sessions.Grouping, groups []sessions.Group) error {
	header := strings.ToUpper(string(by)) + "\tREQUESTS\tINPUT\tCACHED\tOUTPUT\tCOST"
	if p.json {
		return list(p, header, rowsOf(groups, newUsageRow))
	}
	var total sessions.Total
	for _, group := range groups {
		total.Add(group.Total)
	}
	fmt.Fprint(p.stdout, table(header, rowsOf(append(groups, sessions.Group{Key: "total", Total: total}), newUsageRow)))
	if total.Unpriced > 0 {
		fmt.Fprintf(p.stdout, "Requests with no price: %d of %d. An agent's \"price\" in the config covers its later ones.\n", total.Unpriced, total.Requests)
	}
	if total.Estimated > 0 {
		fmt.Fprintf(p.stdout, "Requests with estimated tokens (~): %d of %d. Their provider gave no final counts.\n", total.Estimated, total.Requests)
	}
	return nil
}

type usageRow struct {
	Key      string `json:"key"`
	Requests int    `json:"requests"`
	usage
	CostUSD *float64 `json:"cost_usd"`

	total sessions.Total
}

func newUsageRow(g sessions.Group) usageRow {
	return usageRow{Key: g.Key, Requests: g.Requests, usage: usage(g.Usage), CostUSD: g.CostUSD(), total: g.Total}
}

func (r usageRow) cells() []string {
	about := aboutSign(r.total)
	return []string{
		cmp.Or(r.Key, "-"), strconv.Itoa(r.Requests),
		about + strconv.Itoa(r.Input), strconv.Itoa(r.Cached), about + strconv.Itoa(r.Output), costOf(r.total),
	}
}

func aboutSign(t sessions.Total) string {
	if t.Estimated > 0 {
		return "~"
	}
	return ""
}

// costOf never shows an unknown cost, or a very small one, as nothing.
func costOf(t sessions.Total) string {
	known := fmt.Sprintf("%s$%.4f", aboutSign(t), t.Cost.Dollars())
	if t.Cost > 0 && t.Cost < sessions.Dollar/10_000 {
		known = "<$0.0001"
	}
	switch t.Unpriced {
	case 0:
		return known
	case t.Requests:
		return "unknown"
	}
	return known + " + unknown"
}
