use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use quotum_testkit::{Finished, Run, free_port, json};

use crate::cluster::{PAST, SERVER, assert_has, limits, objects, quotum};

const NOTHING: &str = r#"{"status":"success","data":{"resultType":"matrix","result":[]}}"#;

/// A stand-in for a gateway. It gives its URL, and the requests that it has had.
fn gateway(answer: impl Fn(&str) -> (u16, String) + Send + 'static) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, requests) = (listener.local_addr().unwrap(), Arc::<Mutex<Vec<String>>>::default());
    let seen = requests.clone();
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let (mut stream, mut request) = (BufReader::new(stream.unwrap()), String::new());
            while stream.read_line(&mut request).unwrap() > 2 {}
            let length =
                request.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
            stream.by_ref().take(length).read_to_string(&mut request).unwrap();
            let (code, body) = answer(&request);
            seen.lock().unwrap().push(request);
            let head = format!("HTTP/1.1 {code} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
            stream.get_mut().write_all((head + &body).as_bytes()).unwrap();
        }
    });
    (address.to_string(), requests)
}

fn size(url: &str, flags: &[&str]) -> Finished {
    quotum("size -A -o yaml", &objects()).args(["--prometheus", url]).args(flags).finish()
}

#[track_caller]
fn assert_fails(finished: &Finished, cause: &str) {
    assert_eq!((finished.code, finished.stdout.as_str()), (Some(2), ""), "{finished:?}");
    assert_has(&finished.stderr, &[cause]);
    assert!(!finished.stderr.contains("s3cret"), "{finished:?}");
}

#[test]
fn an_unreachable_or_refusing_server_is_exit_2_with_its_cause() {
    let closed = format!("127.0.0.1:{}", free_port());
    assert_fails(&size(&format!("http://ada:s3cret@{closed}"), &[]), "Connection refused");
    assert_fails(
        &quotum("report -o -", &objects()).args(["--prometheus", &format!("http://{closed}")]).finish(),
        &closed,
    );
    assert_fails(&size(&format!("{}/elsewhere", SERVER.url()), &[]), "404 Not Found");
    assert_fails(&size("ada:s3cret@127.0.0.1", &[]), "must begin with http://");
    assert_fails(&size(&SERVER.url(), &["--since", "14"]), "from 1h to 366d");
    assert_fails(&size(&SERVER.url(), &["--prometheus-token", "s3cret\nx: y"]), "a character that HTTP does not allow");
    for (code, body, cause) in [
        (401, "no org id\n", "401 Unauthorized: no org id"),
        (200, "<html>Log in</html>", "does not answer as Prometheus does"),
        (422, r#"{"error":"query processing would load too many samples into memory"}"#, "too many samples"),
    ] {
        let is_the_first_query = |request: &str| request.starts_with("POST /api/v1/query ");
        let (address, requests) =
            gateway(
                move |request| if is_the_first_query(request) { (200, NOTHING.into()) } else { (code, body.into()) },
            );
        assert_fails(&size(&format!("http://{address}"), &["--prometheus-token", "s3cret"]), cause);
        assert!(requests.lock().unwrap().len() < 20);
    }
}

#[test]
fn every_request_has_the_token_the_tenant_and_the_prefix() {
    let (address, requests) = gateway(|_| (200, NOTHING.into()));
    let mut command = quotum("size -A --prometheus-tenant shop --prometheus-label cluster=prod", &objects());
    command.args(["--prometheus-header", "X-Gate: open", "--prometheus", &format!("http://{address}/prometheus/?a=b")]);
    command.env("QUOTUM_PROMETHEUS_TOKEN", "s3cret\n").run();
    let asked = std::mem::take(&mut *requests.lock().unwrap());
    assert!((2..=20).contains(&asked.len()));
    for request in asked {
        let headers =
            ["authorization: Bearer s3cret\r", "x-scope-orgid: shop\r", "thanos-tenant: shop\r", "x-gate: open\r"];
        assert_has(&request, &headers);
        assert_has(
            &request,
            &["POST /prometheus/api/v1/query", "?a=b HTTP", "cluster%3D%22prod%22", "partial_response=false"],
        );
    }
    assert_eq!(size(&format!("http://ada:p%40ss@{address}"), &[]).code, Some(0));
    assert_has(&requests.lock().unwrap()[0], &["authorization: Basic YWRhOnBAc3M=\r"]);
}

#[test]
fn a_partial_answer_lowers_nothing() {
    let port = SERVER.port;
    let (address, _) = gateway(move |request| {
        let path = request.split(' ').nth(1).unwrap();
        let mut answer =
            quotum_testkit::Http::plain(port).get(&format!("{path}?{}", request.lines().last().unwrap())).ok();
        answer["warnings"] = json!(["store eu-1 is down"]);
        (200, answer.to_string())
    });
    let yaml = size(&format!("http://{address}"), &[]).stdout;
    assert_has(&yaml, &["store eu-1 is down"]);
    assert_eq!(limits(&yaml)["shop-ci/compute"]["requests.cpu"], "20");
}

#[test]
fn a_small_server_behind_its_own_authority_gives_the_same_sizes() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    fs::write(path("ca.pem"), own.cert.pem()).unwrap();
    fs::write(path("key.pem"), own.signing_key.serialize_pem()).unwrap();
    let web = json!({"tls_server_config": {"cert_file": path("ca.pem"), "key_file": path("key.pem")}});
    fs::write(path("web.yml"), web.to_string()).unwrap();
    let small = PAST.serve(&["--query.max-samples=1500", &format!("--web.config.file={}", path("web.yml"))]);
    let url = format!("https://127.0.0.1:{}", small.port);

    assert_fails(&size(&url, &[]), "invalid peer certificate");
    let finished = size(&url, &["--prometheus-ca", &path("ca.pem")]);
    assert_eq!(finished.code, Some(0), "{finished:?}");
    assert_eq!(limits(&finished.stdout), limits(&size(&SERVER.url(), &[]).stdout));
    assert!(small.queries().len() > 20, "its limit took several parts");
}
