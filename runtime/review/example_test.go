package review_test

import (
	"context"
	"fmt"
	"log"

	"openprogram.internal/runtime/review"
	"openprogram.internal/runtime/tool"
)

// A reviewer finds a defect, and closes it in the next round once it is fixed.
func ExampleService_Run() {
	p := newProject() // A git repository in a share, with a scripted model.
	defer p.close()
	ctx := context.Background()
	p.call.Progress = func(e tool.Event) {
		switch e.(type) {
		case review.Reported, review.Closed:
			fmt.Println(e)
		}
	}

	p.write("mean.py", "def mean(xs):\n    return sum(xs) / len(xs)\n")
	p.script(finishing(1, reporting("mean.py", "sum(xs) / len(xs)", "An empty list divides by zero")))
	result, err := p.service.Run(ctx, p.call, review.Request{}, nil)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Verdict, "in round", result.Round)

	p.write("mean.py", "def mean(xs):\n    return sum(xs) / max(len(xs), 1)\n")
	p.script(finishing(0, closing(result.Findings[0].ID)))
	result, err = p.service.Run(ctx, p.call, review.Request{ReviewID: result.ID}, nil)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Verdict, "in round", result.Round)

	// Output:
	// main: reported mean.py:2
	// findings in round 1
	// main: closed finding_1
	// clean in round 2
}
