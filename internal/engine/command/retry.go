package command

import (
	"sort"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

// A retryable write has a txnNumber and is in no transaction. Each of its statements that changes
// something stores a receipt with the change. When the write comes again, the receipt answers for it.

func (c *call) isRetryable() bool { return c.numbered && !c.inTransaction }

// loadReceipts reads the receipts of an earlier attempt at the command.
func (c *call) loadReceipts() error {
	receipts, err := c.store.Receipts(c.lsid)
	if len(receipts) > 0 && receipts[0].TxnNumber == c.txnNumber {
		c.receipts = receipts
	}
	return err
}

// earlierResult reports whether an earlier attempt has run statement i, and returns the result in its receipt.
func (c *call) earlierResult(i int) (result rawbson.Doc, done bool, err error) {
	at := sort.Search(len(c.receipts), func(n int) bool { return int(c.receipts[n].Statement+c.receipts[n].Count) > i })
	switch {
	case at == len(c.receipts) || int(c.receipts[at].Statement) > i:
		return nil, false, nil
	case c.receipts[at].Erased:
		return nil, true, mongoerr.New(mongoerr.IncompleteTransactionHistory,
			"the write has taken effect, but compact has since removed its result")
	}
	return c.receipts[at].Result, true, nil
}

// addReceipt follows statement i, before anything can flush its change.
func (c *call) addReceipt(tx *storage.Tx, i int, result rawbson.Doc) {
	tx.AddReceipt(storage.Receipt{Session: c.lsid, TxnNumber: c.txnNumber, Statement: int32(i), Result: result})
}

// checkRetryable refuses a statement that may change many documents, since one receipt could not cover them.
func (c *call) checkRetryable(s *selection) error {
	if c.isRetryable() && s.Limit != 1 {
		return mongoerr.New(mongoerr.InvalidOptions,
			"Cannot use (or request) retryable writes with multi=true or limit=0")
	}
	return nil
}
