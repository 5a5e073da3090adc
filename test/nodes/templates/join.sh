# kubeadm join
kubeadm join {{.BridgeAddress}}:6443 --token={{.Token}} --discovery-token-unsafe-skip-ca-verification \
	--ignore-preflight-errors=SystemVerification{{if .Node.ControlPlane}} --control-plane --certificate-key={{.CertificateKey}}{{end}}
