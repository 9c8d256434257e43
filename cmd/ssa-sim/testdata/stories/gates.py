"""What a plan does not know, its other options, and ownership in its corners. Run with ./check."""
import json


def as_user(w, *rules):
    """Returns the flag that acts as a user with only these rules."""
    w.write("role.yaml", {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "reader"}, "rules": list(rules)})
    w.must("kubectl apply -n $NS -f role.yaml && kubectl create -n $NS rolebinding reader --role reader --user reader && sleep 1")
    return "--as reader"


def secret(**data):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": data}


def story_get_is_enough_and_a_forbidden_secret_is_unknown(w):
    who = as_user(w, {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]})
    w.write("app.yaml", config_map("settings", a="1"))
    planned = w.must(f"$SIM plan -f app.yaml -n $NS --field-manager ci {who}")
    assert "1 created" in planned and "not checked: what could not be read (forbidden): " in planned, planned
    w.write("app.yaml", secret(a="1"), config_map("settings", a="1"))
    planned = w.run(f"$SIM plan -f app.yaml -n $NS --field-manager ci {who}")
    assert planned.returncode == 2 and "1 created, 1 unknown" in planned.stdout, planned


def story_a_dump_for_other_manifests_is_no_all_clear(w):
    w.write("app.yaml", config_map("a", a="1"))
    w.write("other.yaml", config_map("b", a="1"))
    planned = w.run("$SIM dump -f app.yaml -n $NS >dump.yaml && $SIM plan -f other.yaml --live dump.yaml --field-manager ci")
    assert planned.returncode == 2 and "the dump was not taken for it" in planned.stdout, planned


def story_a_redacted_dump_has_no_password(w):
    w.chart(secret(password="hunter2"), config_map("gone", a="1"))
    w.must("helm install shop chart -n $NS --set password=hunter2")
    w.chart(secret(password="hunter3"))
    dump = w.must("helm template shop chart -n $NS >app.yaml && $SIM dump -f app.yaml -n $NS --helm-release shop --redact | tee dump.yaml")
    record = w.must("awk '$1 == \"release:\" {print $2}' dump.yaml | base64 -d | base64 -d | gunzip")
    assert "login" in record and not any(text in dump + record for text in ("hunter2", "aHVudGVyMg")), "the password is in the dump"
    planned = w.must("$SIM plan -f app.yaml --live dump.yaml --helm-release shop")
    assert "cannot be compared" in planned and f"deleted: ConfigMap {w.ns}/gone" in planned, planned


def story_helm_after_a_failure_and_a_rollback(w):
    w.chart(config_map("first", a="1"))
    w.must("helm install shop chart -n $NS")
    w.chart(config_map("second", a="1"), deployment(replicas=-1))
    w.helm()
    w.chart(config_map("third", a="1"))
    w.helm()
    w.must("helm rollback shop 1 -n $NS")
    w.helm()


def story_helm_creates_its_namespace(w):
    w.chart(config_map("settings", a="1"))
    for flag in "", "--create-namespace":
        w.foretell(f"helm template shop chart | $SIM plan -f - -n $NS-new --helm-release shop {flag}", f"helm upgrade --install shop chart -n $NS-new {flag}")


def story_the_plan_foretells_helm_under_exec(w):
    for extra in {}, {"mode": "slow"}:
        w.chart(config_map("settings", unset_k8s_io__debug="true", **extra))
        w.foretell("helm template shop chart -n $NS | $SIM plan -f - -n $NS --helm-release shop --markers both", "$SIM exec -- helm upgrade --install shop chart -n $NS")


def story_exec_warns_passes_the_status_and_cleans_up(w):
    w.write("app.yaml", config_map("settings", unset_k8s_io__debug="true"))
    assert "only a server-side apply reads markers" in w.run("$SIM exec -n $NS -- kubectl create -f app.yaml").stderr
    assert ("ConfigMap", "settings") in w.objects(), "the namespace was lost"
    done = w.run("mkdir tmp && TMPDIR=$PWD/tmp $SIM exec -- sh -c 'kubectl get ns default && kubectl get ns --token wrong || kill -TERM $PPID; exec sleep 9'")
    assert done.returncode == 143 and "Active" in done.stdout and not list((w.dir / "tmp").iterdir()), done


def story_apply_migrates_as_kubectl_does(w):
    w.write("app.yaml", config_map("settings", mode="fast", legacy="1"))
    w.must("kubectl apply -n $NS -f app.yaml")
    w.write("app.yaml", config_map("settings", mode="fast"))
    assert "and delete .data.legacy" in w.must("$SIM plan -f app.yaml -n $NS --field-manager ci"), "no warning"
    w.foretell("$SIM plan --tool kubectl -f app.yaml -n $NS", "$SIM apply --tool kubectl -f app.yaml -n $NS")
    assert w.objects()["ConfigMap", "settings"]["data"] == {"mode": "fast"}


def story_the_server_disagrees(w):
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"type": "NodePort", "ports": [{"port": 80, "nodePort": 99}]}}
    w.write("app.yaml", deployment("A"), service)
    w.write("hook.yaml", {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": {"name": w.ns}, "webhooks": [{
        "name": "down.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"], "clientConfig": {"url": w.must("kubectl config view --minify -o jsonpath={.clusters[0].cluster.server}")},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": w.ns}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["services"]}]}]})
    planned = w.must("kubectl create -f hook.yaml && sleep 1 && $SIM plan -f app.yaml -n $NS --field-manager ci")
    assert "warning: the node port 99" in planned and 'not checked: webhooks, which match but are not called: "down.example.com"' in planned, planned[-400:]
    planned = w.run("$SIM plan -f app.yaml -n $NS --field-manager ci --server-dry-run")
    assert planned.returncode == 1 and planned.stdout.count("dry run: ") == 1 and "1 created, 1 rejected" in planned.stdout, planned.stdout[-400:]


def story_each_finding_of_an_audit_is_mended_by_its_command(w):
    w.write("app.yaml", deployment("A", replicas=2), config_map("settings", a="1"))
    w.must("kubectl apply -n $NS -f app.yaml && $SIM apply -n $NS -f app.yaml --field-manager ci && kubectl set env -n $NS deployment/web DEBUG=1")
    w.write("app.yaml", config_map("settings", a="1"))
    w.must("$SIM apply -n $NS -f app.yaml --field-manager second")
    findings = [json.loads(line) for line in w.must("$SIM audit -n $NS -o json").splitlines()]
    assert {f["problem"] for f in findings} == {"edited-by-hand", "client-side-leftover", "shared-by-appliers"}, findings
    for finding in findings:
        w.must(" && ".join(finding["mend"]).replace("ssa-sim", "$SIM"))
    assert w.must("$SIM audit -n $NS") == ""


def story_ownership_in_other_versions_and_the_last_entry(w):
    def autoscaler(version, **spec):
        return {"apiVersion": f"autoscaling/{version}", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web", "labels": {"app": "web"}}, "spec": spec}
    w.write("old.yaml", autoscaler("v1", maxReplicas=3, targetCPUUtilizationPercentage=50, scaleTargetRef={"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}))
    w.write("new.yaml", autoscaler("v2", minReplicas=2))
    w.must("$SIM apply -n $NS -f old.yaml --field-manager old && $SIM apply -n $NS -f new.yaml --field-manager new")
    assert "has no such path" in w.run("$SIM owners transfer hpa/web -n $NS --from old --to new").stdout
    assert "the next apply by new deletes" in w.must("$SIM owners transfer -f old.yaml .spec.maxReplicas -n $NS --from old --to new")
    blamed = json.loads(w.must("$SIM blame hpa web -n $NS --manager new -o json"))
    assert ".spec.maxReplicas" in [f["field"] for f in blamed["fields"]] and blamed["managers"][0]["time"], blamed
    assert "stops tracking" in w.must("$SIM owners release hpa -l app=web -n $NS --from old && $SIM owners release -l app=web -n $NS --from new")
