package command

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/xdg-go/scram"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

const (
	mechanism       = "SCRAM-SHA-256"
	scramIterations = 15_000 // as mongod's default
)

// Users holds what is needed to check passwords, but not the passwords. Every
// user may do everything, whatever database it authenticates against.
type Users struct {
	known  map[string]scram.StoredCredentials
	secret []byte
}

// NewUsers returns the users with the given passwords, by name.
func NewUsers(passwords map[string]string) (*Users, error) {
	u := &Users{known: map[string]scram.StoredCredentials{}, secret: []byte(rand.Text())}
	for name, password := range passwords {
		if name == "" || password == "" {
			return nil, errors.New("credentials need both a user name and a password")
		}
		client, err := scram.SHA256.NewClient("", password, "")
		if err != nil { // Its message quotes the password.
			return nil, fmt.Errorf("the password of %q has characters that %s does not allow", name, mechanism)
		}
		if u.known[name], err = client.GetStoredCredentialsWithError(u.factors(name)); err != nil {
			return nil, err
		}
	}
	return u, nil
}

func (u *Users) factors(name string) scram.KeyFactors {
	const saltSize = 28 // what drivers written against mongod expect
	mac := hmac.New(sha256.New, u.secret)
	mac.Write([]byte(name))
	return scram.KeyFactors{Salt: string(mac.Sum(nil)[:saltSize]), Iters: scramIterations}
}

// lookUp answers for an unknown name too, with a key that no password has, so that names cannot be probed.
func (u *Users) lookUp(name string) (scram.StoredCredentials, error) {
	if credentials, ok := u.known[name]; ok {
		return credentials, nil
	}
	impossible := sha256.Sum256([]byte(rand.Text()))
	return scram.StoredCredentials{KeyFactors: u.factors(name), StoredKey: impossible[:], ServerKey: impossible[:]}, nil
}

func saslStart(c *call) error {
	name := c.text("mechanism")
	switch {
	case c.err != nil:
		return c.err
	case c.users == nil:
		return mongoerr.New(mongoerr.AuthenticationFailed,
			"Authentication failed: this server has no users; connect without credentials.")
	case name != mechanism:
		return mongoerr.New(mongoerr.MechanismUnavailable,
			"dozen does not support the mechanism %s; use %s", name, mechanism)
	}
	server, err := scram.SHA256.NewServer(c.users.lookUp)
	if err != nil {
		return err
	}
	c.conn.conversation = server.NewConversation()
	return saslContinue(c)
}

func saslContinue(c *call) error {
	conn := c.conn
	c.require("payload")
	payload := c.typed("payload", rawbson.TypeBinary)
	if conn.conversation == nil {
		c.fail(mongoerr.ProtocolError, "No SASL session state found")
	}
	if c.err != nil {
		return c.err
	}
	_, message := payload.Binary()
	answer, err := conn.conversation.Step(string(message))
	done := conn.conversation.Done()
	if err != nil || done && !conn.conversation.Valid() {
		conn.conversation = nil
		c.log.Warn("authentication failed", "client", conn.client.Address)
		return mongoerr.New(mongoerr.AuthenticationFailed, "Authentication failed.")
	}
	if done {
		conn.user, conn.conversation = conn.conversation.Username(), nil
	}
	c.reply.Int32("conversationId", 1)
	c.reply.Bool("done", done)
	c.reply.Value("payload", rawbson.Binary(0, []byte(answer)))
	return nil
}

func logout(c *call) error {
	c.conn.user = ""
	return nil
}

func connectionStatus(c *call) error {
	var users, roles []rawbson.Value
	if name := c.conn.user; name != "" {
		users, roles = []rawbson.Value{inAdmin("user", name)}, []rawbson.Value{inAdmin("role", "root")}
	}
	c.reply.StartDoc("authInfo")
	c.reply.Value("authenticatedUsers", rawbson.ArrayOf(users...))
	c.reply.Value("authenticatedUserRoles", rawbson.ArrayOf(roles...))
	if c.flag("showPrivileges") {
		c.reply.Value("authenticatedUserPrivileges", rawbson.ArrayOf())
	}
	c.reply.End()
	return c.err
}

func inAdmin(field, name string) rawbson.Value {
	var b rawbson.Builder
	b.String(field, name)
	b.String("db", "admin")
	return rawbson.Document(b.Doc())
}
