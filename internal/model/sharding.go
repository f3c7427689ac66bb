package model

import (
	"crypto/sha256"
	"encoding/binary"
	"math/big"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apiserver/pkg/util/shufflesharding"
)

// Distinguisher tells this request's flow from the schema's other flows.
// Like the server's, it is blank where there is no choice of queues.
func (s *Schema) Distinguisher(user, namespace string) string {
	if s.Dangling() || s.Level.Queuing().Queues <= 1 {
		return ""
	}
	switch s.DistinguisherMethod() {
	case flowcontrol.FlowDistinguisherMethodByUserType:
		return user
	case flowcontrol.FlowDistinguisherMethodByNamespaceType:
		return namespace
	}
	return ""
}

// Hand is the queues that a flow may join, in the order they are dealt.
func (q Queuing) Hand(schema, distinguisher string) []int {
	dealer, err := shufflesharding.NewDealer(q.Queues, q.HandSize)
	if err != nil { // The level has no queues.
		return []int{}
	}
	sum := sha256.Sum256([]byte(schema + "\x00" + distinguisher))
	return dealer.DealIntoHand(binary.LittleEndian.Uint64(sum[:8]), nil)
}

// CrowdOutOdds is the probability that the hands of some heavy flows cover
// the whole hand of a light one, which then has no quiet queue to join.
// It is 1 where no hands can be dealt, since nothing keeps flows apart.
func (q Queuing) CrowdOutOdds(heavyFlows int) float64 {
	if _, err := shufflesharding.NewDealer(q.Queues, q.HandSize); err != nil {
		return 1
	}
	// Inclusion-exclusion over the light flow's queues that every heavy hand
	// misses. The terms nearly cancel, so floating point will not do.
	choose := func(n, k int) *big.Int { return new(big.Int).Binomial(int64(n), int64(k)) }
	hands := func(queues int) *big.Int {
		return new(big.Int).Exp(choose(queues, q.HandSize), big.NewInt(int64(heavyFlows)), nil)
	}
	covering := new(big.Int)
	for missed := 0; missed <= q.HandSize; missed++ {
		term := new(big.Int).Mul(choose(q.HandSize, missed), hands(q.Queues-missed))
		if missed%2 == 1 {
			term.Neg(term)
		}
		covering.Add(covering, term)
	}
	odds, _ := new(big.Rat).SetFrac(covering, hands(q.Queues)).Float64()
	return odds
}
