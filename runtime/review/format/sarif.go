package format

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"openprogram.internal/runtime/review"
	"openprogram.internal/sessions"
)

// These types are the part of SARIF 2.1.0 that a review needs.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Properties sarifProperties `json:"properties"`
		Tool       struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifProperties struct {
		Verdict review.Verdict `json:"verdict"`
		Subject string         `json:"subject"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID          string    `json:"id"`
		Description sarifText `json:"shortDescription"`
	}
	sarifInvocation struct {
		Successful    bool          `json:"executionSuccessful"`
		Notifications []sarifRemark `json:"toolExecutionNotifications,omitempty"`
	}
	sarifRemark struct {
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations,omitempty"`
	}
	sarifResult struct {
		RuleID string `json:"ruleId"`
		sarifRemark
		Suppressions []sarifSuppression `json:"suppressions"`
	}
	sarifSuppression struct {
		Kind          string `json:"kind"`
		Justification string `json:"justification"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region *sarifRegion `json:"region,omitempty"`
		} `json:"physicalLocation"`
	}
	sarifRegion struct {
		StartLine int       `json:"startLine"`
		Snippet   sarifText `json:"snippet"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

// SARIF is for code scanners, from the given version of this program. It leaves out
// what was fixed, and marks what was dismissed as suppressed.
func SARIF(result review.Result, version string) json.RawMessage {
	const rule = "defect"
	levels := map[sessions.Severity]string{sessions.High: "error", sessions.Medium: "warning", sessions.Low: "note"}
	run := sarifRun{Properties: sarifProperties{result.Verdict, result.Compared}, Results: []sarifResult{}}
	run.Tool.Driver = sarifDriver{"mcp-serve", version, []sarifRule{{rule, sarifText{"A defect that a model reported in a review"}}}}
	for _, f := range result.Findings {
		if f.Status == sessions.Fixed {
			continue
		}
		var reports []string
		for _, report := range f.Reports {
			reports = append(reports, fmt.Sprintf("%s (%s, %s)\n%s", report.Title, report.Agent, f.ID, report.Detail))
		}
		if isContested(f) {
			reports = append(reports, "A caller has dismissed it: "+f.Reason+"\n"+confirmation(f))
		}
		remark := sarifRemark{levels[f.Severity], sarifMessage(strings.Join(reports, "\n\n")), sarifAt(f.Path, &sarifRegion{f.Line, sarifText{f.Quote}})}
		suppressions := []sarifSuppression{}
		if f.Status == sessions.Dismissed {
			suppressions = append(suppressions, sarifSuppression{"external", f.Reason})
		}
		run.Results = append(run.Results, sarifResult{rule, remark, suppressions})
	}

	invocation := sarifInvocation{Successful: result.Verdict != review.Incomplete}
	note := func(level, text string, at []sarifLocation) {
		invocation.Notifications = append(invocation.Notifications, sarifRemark{level, sarifMessage(text), at})
	}
	for _, u := range result.Unreviewed {
		note("warning", "Not reviewed: "+why(u), sarifAt(u.Path, nil))
	}
	for _, r := range result.Reviewers {
		if r.Failed {
			note("warning", r.Agent+" failed: "+r.Summary, nil)
		}
	}
	if text := hiddenNote(result, owner); text != "" {
		note("warning", text, nil)
	}
	for _, text := range remarks(result) {
		note("note", text, nil)
	}
	for _, g := range review.Fold(result.Skipped) {
		note("note", "Skipped: "+skipReason(g), sarifAt(g.Path, nil))
	}
	run.Invocations = []sarifInvocation{invocation}
	return marshal(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

// sarifMessage escapes what a viewer would take for a link or a placeholder.
func sarifMessage(text string) sarifText {
	return sarifText{strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}").Replace(text)}
}

func sarifAt(path string, region *sarifRegion) []sarifLocation {
	var at sarifLocation
	at.Physical.Artifact.URI, at.Physical.Region = (&url.URL{Path: path}).String(), region
	return []sarifLocation{at}
}
