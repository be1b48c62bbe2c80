//! `helm uninstall`, with the enforcer running beside the plane in place of the chart's pods.

use quotum_testkit::objects::{pod, reference};
use quotum_testkit::{Enforcer, Plane, Run, repository, wait_until};

use crate::{QUOTUM, full_team};

#[test]
fn helm_uninstall_leaves_no_webhook_and_deletes_no_quota() {
    let plane = Plane::builder().controllers(&["garbagecollector"]).start();
    let api = plane.api();
    let helm = |verb| {
        let mut helm = plane.helm();
        helm.args([verb, "quotum", "--namespace=quotum-system"]);
        helm
    };
    helm("install").arg(repository("charts/quotum")).arg("--create-namespace").run();
    let account = plane.service_account("quotum-system", "quotum");
    let _enforcer = Enforcer::start(QUOTUM, &account, &["--owner-cluster-role=quotum"]);
    let (quota, namespaces) = full_team(&plane, "shop");
    let one_more = pod(&namespaces[0], "one-more", "", "");
    assert_eq!(api.dry_run(&one_more).code, 403);

    // No kubelet would run the Job that corrects the statuses.
    helm("uninstall").arg("--no-hooks").run();
    for kind in ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"] {
        wait_until(kind, || api.list("admissionregistration.k8s.io/v1", kind, "").is_empty());
    }
    wait_until("the secret to go", || api.get(&reference("v1", "Secret", "quotum-system", "quotum-ca")).code == 404);
    wait_until("enforcement to end", || api.dry_run(&one_more).is_ok());
    assert_eq!(api.get(&quota).ok()["spec"], quota["spec"]);
}
