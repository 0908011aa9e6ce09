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

// sentinels reports that some server answered, and that all that did are Sentinels.
func (g greeting) sentinels() bool {
	return len(g.answered) > 0 && !slices.ContainsFunc(g.answered, func(s *Server) bool { return s.mode != modeSentinel })
}

func (g greeting) dataNodes() bool { return len(g.answered) > 0 && !g.sentinels() }

func (g greeting) refused() bool {
	return len(g.answered) == 0 && slices.ContainsFunc(g.silent, func(t Trouble) bool { return t.Fix == checkLogin })
}

// adviseOnLogin adds a hint to the fix for each refused login.
func (g greeting) adviseOnLogin(hint string) {
	for i := range g.silent {
		if g.silent[i].Fix == checkLogin {
			g.silent[i].Fix += hint
		}
	}
}

// greetSeeds connects to the servers that the URLs name, and returns why some did
// not answer. The target is left with the login that opens Sentinels.
//
// The Sentinels' own password may be in the environment for another deployment. So
// it goes only to servers that are Sentinels by the URL's word or by their own.
func (s *Survey) greetSeeds(ctx context.Context) []Trouble {
	own := s.target.SentinelLogin
	withheld := own != nil && own.Username == "" && s.target.Primary == ""
	if withheld {
		s.target.SentinelLogin = nil
	}
	greeted := s.findLogin(ctx)
	hint := "; Sentinels with a login of their own take LOCKBENCH_SENTINEL_PASSWORD, and ?master=NAME or ?sentinel_username=USER in the URL"
	if withheld {
		hint = "; if it is a Sentinel, add ?master=NAME to the URL, and it will be sent LOCKBENCH_SENTINEL_PASSWORD"
	}
	if !greeted.dataNodes() {
		greeted.adviseOnLogin(hint)
	}
	if withheld && greeted.sentinels() {
		var shown []string
		for _, sentinel := range greeted.answered {
			shown = append(shown, sentinel.announced)
		}
		closeAll(greeted.answered)
		again := s.greet(ctx, own, shown)
		again.adviseOnLogin("; this Sentinel was sent LOCKBENCH_SENTINEL_PASSWORD, so correct or unset that")
		greeted = greeting{again.answered, slices.Concat(again.silent, greeted.silent)}
		s.target.SentinelLogin = own
	}
	s.seeds = greeted.answered
	return greeted.silent
}

// findLogin greets with the target's login for Sentinels. A server tells whether it
// is one only after a login, so a second may be tried, and left in the target.
func (s *Survey) findLogin(ctx context.Context) greeting {
	own := s.target.SentinelLogin
	first := s.greet(ctx, own, s.target.Addrs)
	kept, dropped := first, greeting{}
	switch {
	case own != nil && (first.refused() || first.dataNodes()):
		// The URL may be wrong to call them Sentinels.
		dropped = s.greet(ctx, nil, s.target.Addrs)
		if dropped.dataNodes() || first.dataNodes() {
			kept, dropped, s.target.SentinelLogin = dropped, first, nil
		}
	case own == nil && s.target.Password != "" && (first.refused() || first.sentinels() && s.target.Username == ""):
		// Sentinels often have no password. HELLO then takes any for the default
		// user, but the AUTH of other clients fails.
		none := new(lockimpl.Login)
		dropped = s.greet(ctx, none, s.target.Addrs)
		if dropped.sentinels() && len(dropped.answered) >= len(first.answered) {
			kept, dropped, s.target.SentinelLogin = dropped, first, none
		}
	}
	closeAll(dropped.answered)
	return kept
}

// greet uses the nodes' login if login is nil.
func (s *Survey) greet(ctx context.Context, login *lockimpl.Login, addrs []string) (g greeting) {
	target := s.target
	target.SentinelLogin = login
	g.answered, g.silent = greetAll(ctx, target.ForSentinels(), addrs)
	return g
}
