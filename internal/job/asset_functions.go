package job

import (
	"fmt"
	"strconv"
	"strings"
	"text/template"
	"time"
)

// assetFunctions are those of Optimus's templates. local stands for the zone of its server.
// Where Optimus would print the year 1 or the present for a wrong argument, these fail.
func assetFunctions(local *time.Location) template.FuncMap {
	return template.FuncMap{
		"Date": func(text string) (string, error) {
			at, err := parseMacroTime(text)
			return at.Format(time.DateOnly), err
		},
		"replace": func(old, with, text string) string { return strings.ReplaceAll(text, old, with) },
		"trunc": func(length int, text string) string {
			if length < 0 {
				return text
			}
			return text[:min(length, len(text))]
		},
		"list": func(items ...string) []string { return items },
		"join": func(separator string, items []string) string { return strings.Join(items, separator) },
		"toDate": func(layout, text string) (time.Time, error) {
			return time.ParseInLocation(layout, text, local)
		},
		"date": func(layout string, at any) (string, error) {
			switch at := at.(type) {
			case time.Time:
				return at.In(local).Format(layout), nil
			case int:
				return time.Unix(int64(at), 0).In(local).Format(layout), nil
			}
			return "", fmt.Errorf("%q is not a time; pass it through toDate first", fmt.Sprint(at))
		},
		"date_modify": func(duration string, at time.Time) (time.Time, error) {
			by, err := time.ParseDuration(duration)
			return at.Add(by), err
		},
		"unixEpoch": func(at time.Time) string { return strconv.FormatInt(at.Unix(), 10) },
		"dateFrom":  moveDate,
		"dateFromStr": func(day, month, text string) (string, error) {
			at, err := parseMacroTime(text)
			if err != nil {
				return "", err
			}
			at, err = moveDate(day, month, at)
			return at.Format(time.DateOnly), err
		},
	}
}

// parseMacroTime reads a time in either form that a macro has.
func parseMacroTime(text string) (time.Time, error) {
	if at, err := time.Parse(time.DateTime, text); err == nil {
		return at, nil
	}
	return time.Parse(time.RFC3339, text)
}

// moveDate sets the day and the month, or moves each by a signed number, or leaves it for "". Too many days spill over.
func moveDate(day, month string, at time.Time) (time.Time, error) {
	days, err := stepTo(day, at.Day())
	if err != nil {
		return at, err
	}
	months, err := stepTo(month, int(at.Month()))
	return at.AddDate(0, months, days), err
}

func stepTo(target string, from int) (int, error) {
	if target == "" {
		return 0, nil
	}
	n, err := strconv.Atoi(target)
	switch {
	case err != nil:
		return 0, fmt.Errorf(`%q is not a day or a month; write one as "1", "+1" or "-1"`, target)
	case target[0] == '+' || target[0] == '-':
		return n, nil
	}
	return n - from, nil
}
