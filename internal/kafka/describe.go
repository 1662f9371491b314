package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Describe says what `check --connect` should of some topics, without creating them.
func Describe(ctx context.Context, client *kgo.Client, topics ...string) (findings []string, err error) {
	details, err := kadm.NewClient(client).ListTopics(ctx, topics...)
	for _, topic := range details.Sorted() {
		switch {
		case errors.Is(topic.Err, kerr.UnknownTopicOrPartition):
			findings = append(findings, fmt.Sprintf("topic %s does not exist; the broker may create it on first use", topic.Topic))
		case topic.Err != nil:
			err = fmt.Errorf("topic %s: %w", topic.Topic, topic.Err)
		default:
			findings = append(findings, fmt.Sprintf("topic %s has %d partitions", topic.Topic, len(topic.Partitions)))
		}
	}
	return findings, Explain(err)
}
