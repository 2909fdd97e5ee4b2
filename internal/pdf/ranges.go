package pdf

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"wheelhouse/internal/api"
)

// A Range is the pages from First to Last, both included. The first page of a PDF is 1.
type Range struct{ First, Last int }

// toTheEnd is the Last of a range such as "5-".
const toTheEnd = math.MaxInt32

// Ranges are in order, and neither overlap nor touch.
type Ranges []Range

// ParseRanges reads a list such as "1-3, 7, 10-".
func ParseRanges(text string) (Ranges, error) {
	var parsed Ranges
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		first := pageNumber(from)
		last := first
		if isRange && strings.TrimSpace(to) == "" {
			last = toTheEnd
		} else if isRange {
			last = pageNumber(to)
		}
		if first < 1 || last < first {
			return nil, api.Errorf(api.InvalidArgument,
				"%.40q names no page. Pages count from 1: give numbers, as in [1, 3], or ranges, as in '1-3,7'", part)
		}
		parsed = append(parsed, Range{first, last})
	}
	slices.SortFunc(parsed, func(a, b Range) int { return cmp.Compare(a.First, b.First) })
	var merged Ranges
	for _, r := range parsed {
		merged = merged.with(r)
	}
	return merged, nil
}

// pageNumber returns zero for text that is not a page's number.
func pageNumber(text string) int {
	number, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || number >= toTheEnd {
		return 0
	}
	return number
}

// with adds a range that starts no earlier than the last one does.
func (rs Ranges) with(r Range) Ranges {
	if len(rs) == 0 || r.First-1 > rs[len(rs)-1].Last {
		return append(rs, r)
	}
	last := &rs[len(rs)-1]
	last.Last = max(last.Last, r.Last)
	return rs
}

// Within returns the pages that a PDF of pageCount pages has. Nil ranges stand for all of them.
func (rs Ranges) Within(pageCount int) Ranges {
	if rs == nil {
		rs = Ranges{{1, toTheEnd}}
	}
	return rs.between(1, pageCount)
}

func (rs Ranges) between(first, last int) (kept Ranges) {
	for _, r := range rs {
		r = Range{max(r.First, first), min(r.Last, last)}
		if r.First <= r.Last {
			kept = append(kept, r)
		}
	}
	return kept
}

// firstMissing returns the start of the first range that lies wholly past the last page, or zero.
func (rs Ranges) firstMissing(pageCount int) int {
	for _, r := range rs {
		if r.First > pageCount {
			return r.First
		}
	}
	return 0
}

// All yields each page's number.
func (rs Ranges) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, r := range rs {
			for number := r.First; number <= r.Last; number++ {
				if !yield(number) {
					return
				}
			}
		}
	}
}

// String returns the form that ParseRanges reads.
func (rs Ranges) String() string {
	parts := make([]string, len(rs))
	for i, r := range rs {
		parts[i] = strconv.Itoa(r.First)
		if r.Last > r.First {
			parts[i] = fmt.Sprintf("%d-%d", r.First, r.Last)
		}
	}
	return strings.Join(parts, ",")
}
