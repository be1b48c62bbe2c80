//! What someone with rights in one namespace can see and do.

use quotum_testkit::objects::{QUOTA_API, reference, role_binding};
use quotum_testkit::{Run, json};

use crate::{full_team, shared, squeezed};

#[test]
fn a_tenant_reads_the_applied_quota_and_changes_nothing() {
    let plane = shared();
    let (quota, [mine, other]) = full_team(plane, "tenants");
    let applied_in = |namespace| reference(QUOTA_API, "AppliedClusterResourceQuota", namespace, "tenants");

    for role in ["view", "edit", "admin"] {
        plane.api().create(&role_binding(&mine, role, role)).ok();
        let tenant = plane.user(role, &[]);
        let api = tenant.api();
        let applied = api.wait_for(&applied_in(&mine), |applied| applied["status"]["total"]["used"]["pods"] == "3");
        assert_eq!(applied["spec"], quota["spec"]);
        let share = json!([{"namespace": mine, "status": {"hard": {"pods": "3"}, "used": {"pods": "1"}}}]);
        assert_eq!(applied["status"]["namespaces"], share, "a sibling's name and share are not the tenant's to see");

        let table = squeezed(&tenant.kubectl().args(["get", "appliedclusterresourcequotas", "-n", &mine]).run());
        assert!(table[1].starts_with("tenants True pods 3/3 1 "), "{table:?}");

        let raise = json!({"spec": {"quota": {"hard": {"pods": "100"}}}});
        for reply in [
            api.patch(&applied, &raise),
            api.replace(&applied),
            api.delete(&applied),
            api.create(&reference(QUOTA_API, "AppliedClusterResourceQuota", &mine, "another")),
            api.get(&applied_in(&other)),
            api.get(&quota),
            api.patch(&quota, &raise),
        ] {
            assert_eq!(reply.code, 403, "{role}: {reply:?}");
        }
    }
}
