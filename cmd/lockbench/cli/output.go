package cli

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/suite"
	"github.com/lockbench/lockbench/reports"
	"github.com/lockbench/lockbench/reports/html"
)

// The HTML report in an output folder, and the folder of its plots.
const (
	pageName  = "report.html"
	plotsName = "plots"
)

// withReport adds those two to the names that a command will write.
func withReport(files ...string) []string { return append([]string{pageName, plotsName}, files...) }

// present prints the results, and then saves their HTML report. In that order, a
// full disk loses nothing.
func (a *app) present(folder suite.Folder, results *result.Results) error {
	write := reports.Text
	if a.brief {
		write = reports.Brief
	}
	printErr := write(a.stdout, results)
	return errors.Join(printErr, a.savePage(folder, func() (*html.Page, error) { return html.Build(results) }))
}

// savePage builds and saves an HTML report, and says where it is.
func (a *app) savePage(folder suite.Folder, build func() (*html.Page, error)) error {
	page, err := build()
	if err == nil {
		err = writePage(folder, page)
	}
	if err != nil {
		return fmt.Errorf("write the page: %w", err)
	}
	fmt.Fprintf(a.stderr, "\nReport:  %s\nResults: %s\n", folder.Path(pageName), folder.Path(result.FileName))
	return nil
}

func writePage(folder suite.Folder, page *html.Page) error {
	var text bytes.Buffer
	if err := page.Write(&text); err != nil {
		return err
	}
	errs := []error{folder.Write(pageName, text.Bytes())}
	for _, plot := range page.Plots {
		errs = append(errs, folder.Write(filepath.Join(plotsName, plot.Name), plot.SVG))
	}
	return errors.Join(errs...)
}
