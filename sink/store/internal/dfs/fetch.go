package dfs

import (
	"context"
	"errors"
	"fmt"

	"millrace/sink/store"
)

// Fetch implements store.Fetcher, if the NameNodes do.
func (s *hdfsStore) Fetch(ctx context.Context, path string, limit int64) (data []byte, err error) {
	err = s.onActive(ctx, func(ctx context.Context, node NameNode) (err error) {
		fetcher, ok := node.(store.Fetcher)
		if !ok {
			return errors.ErrUnsupported
		}
		data, err = fetcher.Fetch(ctx, path, limit)
		return err
	})
	if errors.Is(err, ErrUnavailable) || errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%w: %w", store.ErrUnreachable, err)
	}
	return data, err
}
