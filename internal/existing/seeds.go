package existing

import (
	"context"
	"slices"

	"github.com/lockbench/lockbench/lockimpl"
)

// greeting is how the servers in the URLs answered one login.
type greeting struct {
	answered []*Server
	silent   []Trouble
}

func (g greeting) sentinels() bool {
	return len(g.answered) > 0 && g.answered[0].mode == modeSentinel
}

func (g greeting) dataNodes() bool { return len(g.answered) > 0 && !g.sentinels() }

func (g greeting) refused() bool {
	return len(g.answered) == 0 && slices.ContainsFunc(g.silent, func(t Trouble) bool { return t.Fix == checkLogin })
}

// greetSeeds connects to the servers that the URLs name, and returns why some did
// not answer. A server tells whether it is a Sentinel only after a login, so a
// second login may be tried. The target is left with the one that opens Sentinels.
func (s *Survey) greetSeeds(ctx context.Context) []Trouble {
	greet := func(login *lockimpl.Login) (g greeting) {
		target := s.target
		target.SentinelLogin = login
		g.answered, g.silent = greetAll(ctx, target.ForSentinels(), target.Addrs)
		return g
	}
	own := s.target.SentinelLogin
	first := greet(own)
	kept, dropped := first, greeting{}
	switch {
	case own != nil && (first.refused() || first.dataNodes()):
		// The Sentinels' password may be in the environment for another deployment.
		dropped = greet(nil)
		if dropped.dataNodes() || first.dataNodes() {
			kept, dropped, s.target.SentinelLogin = dropped, first, nil
		}
	case own == nil && s.target.Password != "" && (first.refused() || first.sentinels() && s.target.Username == ""):
		// Sentinels often have no password. HELLO then takes any for the default
		// user, but the AUTH of other clients fails.
		none := new(lockimpl.Login)
		dropped = greet(none)
		if dropped.sentinels() && len(dropped.answered) >= len(first.answered) {
			kept, dropped, s.target.SentinelLogin = dropped, first, none
		}
	}
	closeAll(dropped.answered)
	s.seeds = kept.answered
	for i := range kept.silent {
		if trouble := &kept.silent[i]; trouble.Fix == checkLogin && !kept.dataNodes() {
			trouble.Fix += "; Sentinels with a login of their own take LOCKBENCH_SENTINEL_PASSWORD, and ?sentinel_username=USER in the URL"
		}
	}
	return kept.silent
}
