package lab

import (
	"bytes"
	"crypto/rand"
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Admin is a user in system:masters, and every kubeconfig's current context.
const Admin = "admin"

// User gets a token, and a kubeconfig context of the same name. It has no RBAC
// grant until one is applied.
type User struct {
	Name   string
	Groups []string
}

// credentials are shared by all the apiservers on one etcd.
type credentials struct {
	certPEM []byte
	tokens  map[string]string // by user name
	flags   []string          // that give them to kube-apiserver
}

func newCredentials(dir string, users []User) (*credentials, error) {
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey(loopback, nil, []string{"localhost"})
	if err != nil {
		return nil, err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, err
	}
	c := &credentials{certPEM: certPEM, tokens: map[string]string{}}

	var rows [][]string
	for _, u := range append([]User{{Name: Admin, Groups: []string{"system:masters"}}}, users...) {
		c.tokens[u.Name] = rand.Text()
		row := []string{c.tokens[u.Name], u.Name, u.Name}
		if len(u.Groups) > 0 {
			row = append(row, strings.Join(u.Groups, ","))
		}
		rows = append(rows, row)
	}
	var tokenFile bytes.Buffer
	if err := csv.NewWriter(&tokenFile).WriteAll(rows); err != nil {
		return nil, err
	}

	for flag, content := range map[string][]byte{
		"tls-cert-file":                    certPEM,
		"tls-private-key-file":             keyPEM,
		"service-account-key-file":         signingKey,
		"service-account-signing-key-file": signingKey,
		"token-auth-file":                  tokenFile.Bytes(),
	} {
		path := filepath.Join(dir, flag)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return nil, err
		}
		c.flags = append(c.flags, "--"+flag+"="+path)
	}
	return c, nil
}

func (c *credentials) writeKubeconfig(path, serverURL string) error {
	config := clientcmdapi.NewConfig()
	config.CurrentContext = Admin
	config.Clusters["lab"] = &clientcmdapi.Cluster{Server: serverURL, CertificateAuthorityData: c.certPEM}
	for name, token := range c.tokens {
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: token}
		config.Contexts[name] = &clientcmdapi.Context{Cluster: "lab", AuthInfo: name}
	}
	return clientcmd.WriteToFile(*config, path)
}
