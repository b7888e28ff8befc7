package review

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"openprogram.internal/runtime/agent"
	"openprogram.internal/runtime/internal/git"
	"openprogram.internal/runtime/model"
	"openprogram.internal/runtime/review/related"
	"openprogram.internal/runtime/share"
	"openprogram.internal/runtime/tool"
	"openprogram.internal/sessions"
)

const defaultMaxTokens = 2_000_000

// A Plan is what a round would do.
type Plan struct {
	sessions.Site
	// The account's unreviewed files are only those that would not be sent.
	sessions.Account
	// Rules are the paths of the rule files that would be sent.
	Rules    []string
	Estimate Estimate
	// Refusal, unless empty, is why the round would not run, and what to do.
	Refusal string
}

// An Estimate is of a round's first requests, one for each part. Their replies and any
// further steps come on top.
type Estimate struct {
	Files       int `json:"files"`
	Parts       int `json:"parts"`
	InputTokens int `json:"input_tokens"`
	// CostUSD is nil if a price is unknown.
	CostUSD *float64 `json:"cost_usd"`
}

// Plan returns what [Service.Run] would do with a request. It asks no model and stores nothing.
func (s Service) Plan(ctx context.Context, call *tool.Call, req Request) (Plan, error) {
	r := s.newRound(call)
	req.DryRun = true
	if err := r.prepare(ctx, req); err != nil {
		return Plan{}, err
	}
	p := Plan{Site: r.review.Site, Account: r.account(r.change), Estimate: r.estimate(), Refusal: r.refusal()}
	p.Unreviewed = slices.DeleteFunc(p.Unreviewed, func(u sessions.Unreviewed) bool { return u.Why == "" })
	rules, _ := r.rules.over(r.patches().paths())
	for _, rule := range rules {
		p.Rules = append(p.Rules, rule.path)
	}
	call.Progress(Planned{&p})
	return p, nil
}

func (r *round) maxTokens() int { return cmp.Or(r.review.MaxTokens, r.MaxTokens, defaultMaxTokens) }

// divide gives each reviewer its briefing and its parts. The change comes first, so whole
// functions and related code are left out if the round would be too large with them.
func (r *round) divide(ctx context.Context) {
	_, r.unreadableRules = r.rules.over(r.patches().paths())
	fits := map[*reviewer]agent.Fit{}
	for _, v := range r.reviewers {
		fits[v] = r.Runner.Fit(ctx, r.Settings, v.newTurn(v.patches[:1], 1, 1).prompt())
	}
	for _, wide := range []bool{true, false} {
		for _, v := range r.reviewers {
			v.divide(fits[v], wide)
		}
		if r.refusal() == "" {
			return
		}
		r.related = related.NewSearch(nil)
	}
}

func (v *reviewer) divide(fit agent.Fit, wide bool) {
	layOut(v.patches, wide)
	v.briefing, v.room = brief(v.change, v.background, v.review, v.patches), min(max(fit.Room, minRoom), maxRoom)
	v.tally, v.tokens = newTally(), 0
	v.count(+1, v.patches)
	v.split(v.patches)
	for i, p := range v.parts {
		k := v.briefing.pack(p, i+1, len(v.parts), v.room)
		v.tokens, v.cutRules = v.tokens+fit.Tokens(k.attachments), distinct(v.cutRules, k.cut)
	}
}

func (r *round) estimate() Estimate {
	e, files := Estimate{CostUSD: new(0.0)}, map[*file]bool{}
	for _, v := range r.reviewers {
		for _, p := range slices.Concat(v.parts...) {
			files[p.file] = true
		}
		e.Parts, e.InputTokens = e.Parts+len(v.parts), e.InputTokens+v.tokens
		if pricer := r.Settings.Agent(v.agent).Pricer; e.CostUSD != nil && pricer != nil && pricer.Price() != nil {
			*e.CostUSD += pricer.Price().Cost(model.Usage{Input: v.tokens})
		} else {
			e.CostUSD = nil
		}
	}
	e.Files = len(files)
	return e
}

// refusal is empty unless the first requests would leave too little for the steps after them.
func (r *round) refusal() string {
	tokens := 0
	for _, v := range r.reviewers {
		tokens += v.tokens
	}
	if 2*tokens < r.maxTokens() || tokens == 0 {
		return ""
	}
	return fmt.Sprintf("the first requests alone would take about %d tokens, which is half or more of the round's limit of %d, so no model is asked. "+
		"The most is in %s. Leave something out with --exclude (exclude), or name paths; the owner can raise the limit with --max-tokens or review.max_tokens",
		tokens, r.maxTokens(), largestFolders(r.patches()))
}

func (r *round) checkSize() error {
	if why := r.refusal(); why != "" {
		return tool.Refuse(tool.TooLarge, "%s", why)
	}
	return nil
}

// largestFolders names a few, each with its share of the patches. They are the nearest to the
// top that tell the patches apart. A file that is in none of them stands for itself.
func largestFolders(patches part) string {
	const few, longest = 3, 200
	common, sizes, total := git.CommonPath(patches.paths()), map[string]int{}, patches.size()
	for _, p := range patches {
		folder := p.file.Path
		if i := strings.IndexByte(folder[min(len(common)+1, len(folder)):], '/'); i >= 0 {
			folder = folder[:len(common)+1+i+1]
		} else if common != "" && common != folder {
			folder = common + "/"
		}
		sizes[folder] += p.size()
	}
	folders := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(sizes[b]-sizes[a], strings.Compare(a, b)) })
	folders = folders[:min(len(folders), few)]
	for i, folder := range folders {
		folders[i] = fmt.Sprintf("%s (%d%%)", share.Quote(tool.Clip(folder, longest)), 100*sizes[folder]/total)
	}
	return strings.Join(folders, ", ")
}
