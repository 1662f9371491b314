package consume

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"millrace/internal/kafka"
)

func listOffsets(ctx context.Context, list func(context.Context, ...string) (kadm.ListedOffsets, error), topics []string) (map[kafka.Partition]int64, error) {
	listed, err := list(ctx, topics...)
	offsets := map[kafka.Partition]int64{}
	listed.Each(func(o kadm.ListedOffset) {
		offsets[kafka.Partition{Topic: o.Topic, Number: o.Partition}] = o.Offset
		if o.Err != nil && (err == nil || errors.Is(err, kerr.UnknownTopicOrPartition)) { // which hides no other error
			err = fmt.Errorf("topic %s: %w", o.Topic, o.Err)
		}
	})
	return offsets, err
}

// stableOffsets returns the group's offsets once no transaction has any of them in doubt.
func stableOffsets(ctx context.Context, client *kgo.Client, group string) (offsets map[kafka.Partition]kadm.Offset, err error) {
	err = kafka.Persist(ctx, func() error {
		fetched, err := kadm.NewClient(client).FetchOffsets(kadm.RequireStable(ctx), group)
		if errors.Is(err, kerr.GroupIDNotFound) {
			err = nil
		}
		offsets = map[kafka.Partition]kadm.Offset{}
		fetched.Each(func(o kadm.OffsetResponse) {
			if err = cmp.Or(err, o.Err); o.At >= 0 {
				offsets[kafka.Partition{Topic: o.Topic, Number: o.Partition}] = o.Offset
			}
		})
		return err
	})
	return offsets, err
}
