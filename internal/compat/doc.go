// Package compat tests today's code against what release dc26724 wrote and showed:
// results, plans, command lines and an exec: adapter in testdata, and Go programs
// in the packages below this one. Users have copies of these, so a test that fails
// is mended in lockbench, never in them. A test's expectation changes only with an
// upgrade step in CHANGELOG.md, as the count of passed rows on a card has.
//
// testdata/answers.json holds what that release answered to each command of the
// tests. After adding a command, record its answer from a build of that release:
//
//	go test ./internal/compat -release /path/to/lockbench
package compat
