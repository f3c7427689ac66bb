package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubectlapf/kubectl-apf/internal/app"
	"github.com/kubectlapf/kubectl-apf/internal/render"
)

var formats = []string{"wide", "json", "yaml"}

type outputFlags struct {
	format    string
	noHeaders bool
}

// addFlags offers the common formats, which emit prints, and any of the command's own.
func (o *outputFlags) addFlags(flags *pflag.FlagSet, own ...string) {
	offered := slices.Concat(formats, own)
	flags.VarP(choice{&o.format, "format", offered}, "output", "o", "Output format: "+strings.Join(offered, ", "))
	flags.BoolVar(&o.noHeaders, "no-headers", false, "Print only the rows of a table")
}

// emit prints a report in the format asked for. Draw writes its text form.
func emit[T any](c console, o outputFlags, source string, report T, draw func(*render.Page)) error {
	switch o.format {
	case "json":
		return c.writeEncoded(render.JSON(report))
	case "yaml":
		return c.writeEncoded(render.YAML(report))
	}
	page := &render.Page{Width: terminalWidth(c.Out), Wide: o.format == "wide", NoHeaders: o.noHeaders, Source: source}
	draw(page)
	return c.writeEncoded([]byte(page.String()), nil)
}

// writeEncoded takes what an encoder gives.
func (c console) writeEncoded(data []byte, err error) error {
	if err == nil {
		_, err = c.Out.Write(data)
	}
	if err != nil {
		return fmt.Errorf("cannot write the output: %w", err)
	}
	return nil
}

// printResult takes what a call to the app gives. The messages come after the report, where they are seen.
func printResult[T any](c console, o outputFlags, r *app.Result[T], err error, draw func(*render.Page, T)) error {
	if err != nil {
		return err
	}
	return conclude(c, r, emit(c, o, r.Source, r.Report, func(p *render.Page) { draw(p, r.Report) }))
}

// conclude follows a report with its messages and its verdict. Err is from writing the report.
func conclude[T any](c console, r *app.Result[T], err error) error {
	c.warn(r.Warnings...)
	c.note(r.Notes...)
	if err == nil && r.Verdict {
		return errVerdict
	}
	return err
}
