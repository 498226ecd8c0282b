# What a user needs in their namespace to submit, watch and cancel sweeps. The pods need nothing.
# An administrator sets the subject, then runs: kubectl apply --namespace NAME -f rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: covidst-user
rules:
  - apiGroups: [kubernetes.dask.org]
    resources: [daskjobs]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [kubernetes.dask.org]
    resources: [daskclusters]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, get, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # The way to the dashboard.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [create, get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: covidst-user
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: covidst-user
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: covidst-users
