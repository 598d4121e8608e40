//! No mistake of a client is a 500 or a panic. `MALFORMED_ROUNDS` sends more than the usual two rounds.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::http::{APPLY_PATCH, Api, JSON, JSON_PATCH, MERGE_PATCH, PROTOBUF, Request, STRATEGIC_PATCH, YAML};
use crate::manifests::text;

const ODD_VALUES: &str = r#"[null, true, 0, -1, 1.5, 2147483647, 2147483648, 9223372036854775807, -9223372036854775808,
    18446744073709551615, 1e308, "", "a", "é/\u0000\n", "-1%", "99999999999999999999%", "1e999999999", "9Ei",
    "0000-00-00T00:00:00Z", "9999-12-31T23:59:59-23:59", [], [null], [[]], [{}], [{}, {}], [1, "a"], {}, {"": null},
    {"a": {"b": []}}, {"$patch": "delete"}, {"$patch": "replace"}, [{"$patch": "replace"}], {"$patch": 1},
    {"$retainKeys": [1]}, {"$setElementOrder/containers": [1]}, {"$deleteFromPrimitiveList/finalizers": {}},
    {"k:{": {}}, {"i:-1": {}, "v:": 1}]"#;
const PARAMETERS: &str = "pretty export exact labelSelector fieldSelector limit continue resourceVersion \
    resourceVersionMatch sendInitialEvents timeoutSeconds gracePeriodSeconds orphanDependents propagationPolicy dryRun \
    fieldManager fieldValidation force includeObject container tailLines limitBytes sinceSeconds sinceTime";
const ODD_TEXTS: &str = "|0|-1|1.5|true|-99999999999999999999|99999999999999999999|%00|%ff|%|%C3%A9|a%3D%3D%3D|!|\
    a+in+(|a%3E1e|,|%5C|Exact|WzAsIiJd|%0D%0Aa:b";
const ODD_MEDIA_TYPES: &str = "|;|,,|*/*;q=nan|application/json;as=Table|application/json;as=;g=;v=|\
    application/yaml;as=Table;g=meta.k8s.io;v=v1|application/vnd.kubernetes.protobuf;as=Table;g=meta.k8s.io;v=v1|\
    application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1beta1|\"|text/html";
const ODD_SUFFIXES: &str = "|/|//|/%2F|/%00|/%ff|/a/b/c|/status|/scale|/log|/rollback|/binding|/eviction|/token";

/// An object that the server accepts, and where it is kept.
struct Sample {
    collection: String,
    object: Value,
}

impl Sample {
    fn path(&self) -> String {
        format!("{}/{}", self.collection, text(&self.object["metadata"]["name"]))
    }
}

struct Sender<'a> {
    api: &'a Api,
    random: StdRng,
    odd_values: Vec<Value>,
    failures: Vec<String>,
}

#[test]
fn malformed_requests_are_the_clients_fault() {
    let api = Api::start();
    let samples = create_samples(&api);
    let odd_values = serde_json::from_str(ODD_VALUES).unwrap();
    let mut sender = Sender { api: &api, random: StdRng::seed_from_u64(1), odd_values, failures: Vec::new() };
    for _ in 0..std::env::var("MALFORMED_ROUNDS").map_or(2, |rounds| rounds.parse().unwrap()) {
        for sample in &samples {
            sender.bent_objects(sample);
            sender.bent_json_patch(sample);
            sender.broken_bytes(sample);
            sender.odd_request(sample);
        }
        sender.bent_actions();
    }
    assert!(sender.failures.is_empty(), "{}", sender.failures.join("\n"));
    assert!(!api.server.output().contains("panicked"));
}

/// Each sample as the server completes it.
fn create_samples(api: &Api) -> Vec<Sample> {
    let documents = skerry_schema::codec::yaml::decode(include_bytes!("malformed.yaml")).unwrap().value;
    let mut samples = Vec::new();
    for (collection, object) in documents.as_object().unwrap() {
        // A custom resource is served a moment after its definition is made.
        api.read_until(collection, |list| list["items"].is_array());
        let mut object = api.create(collection, object);
        object["metadata"].as_object_mut().unwrap().remove("resourceVersion");
        samples.push(Sample { collection: collection.clone(), object });
    }
    samples
}

impl Sender<'_> {
    fn bent_objects(&mut self, sample: &Sample) {
        let (path, mut fresh) = (sample.path(), sample.object.clone());
        fresh["metadata"]["name"] = "fresh".into();
        let body = self.bend(&fresh);
        self.send(self.api.call("POST", &format!("{}?dryRun=All", sample.collection)).json(&body));

        let mut targets =
            vec![(path.clone(), sample.object.clone()), (format!("{path}/status"), sample.object.clone())];
        if sample.object["spec"]["replicas"].is_number() {
            targets.push((format!("{path}/scale"), self.api.read(&format!("{path}/scale"))));
        }
        for (path, mut object) in targets {
            for media_type in [JSON, MERGE_PATCH, STRATEGIC_PATCH, APPLY_PATCH] {
                if media_type == APPLY_PATCH {
                    object["metadata"].as_object_mut().unwrap().remove("managedFields");
                }
                let (method, body) = (if media_type == JSON { "PUT" } else { "PATCH" }, self.bend(&object));
                let request = self.api.call(method, &format!("{path}?dryRun=All&fieldManager=test"));
                let accept =
                    *[JSON, PROTOBUF, "application/json;as=Table;g=meta.k8s.io;v=v1"].choose(&mut self.random).unwrap();
                self.send(request.accept(accept).body(media_type, body.to_string()));
            }
        }
    }

    fn bent_json_patch(&mut self, sample: &Sample) {
        let operation = *["add", "remove", "replace", "move", "copy", "test"].choose(&mut self.random).unwrap();
        let (to, from) = (self.place_in(&sample.object), self.place_in(&sample.object));
        let patch = json!([{"op": operation, "path": to, "from": from, "value": self.odd_value()}]);
        for body in [self.bend(&patch), patch] {
            let request = self.api.call("PATCH", &format!("{}?dryRun=All", sample.path()));
            self.send(request.body(JSON_PATCH, body.to_string()));
        }
    }

    fn broken_bytes(&mut self, sample: &Sample) {
        for media_type in [JSON, YAML, PROTOBUF] {
            let mut body = self.api.call("GET", &sample.path()).accept(media_type).send().body;
            let at = self.random.random_range(0..body.len());
            if self.random.random() {
                body.truncate(at);
            } else {
                body[at] = self.random.random();
            }
            self.send(self.api.call("PUT", &format!("{}?dryRun=All", sample.path())).body(media_type, body));
        }
    }

    fn odd_request(&mut self, sample: &Sample) {
        for method in ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] {
            let base = if self.random.random() { sample.path() } else { sample.collection.clone() };
            let suffix = if self.random.random() { self.pick(ODD_SUFFIXES, '|') } else { "" };
            let (name, value) = (self.pick(PARAMETERS, ' '), self.pick(ODD_TEXTS, '|'));
            let request = self.api.call(method, &format!("{base}{suffix}?dryRun=All&{name}={value}"));
            let (header, odd) = (self.pick("Accept Content-Type User-Agent", ' '), self.pick(ODD_MEDIA_TYPES, '|'));
            self.send(request.header(header, odd));
        }
    }

    /// Requests whose body is not the object that they act on.
    fn bent_actions(&mut self) {
        let actions = skerry_schema::codec::yaml::decode(include_bytes!("malformed_actions.yaml")).unwrap().value;
        for (action, body) in actions.as_object().unwrap() {
            let (method, path) = action.split_once(' ').unwrap();
            for _ in 0..5 {
                let body = self.bend(body);
                self.send(self.api.call(method, &format!("{path}?dryRun=All")).json(&body));
            }
        }
    }

    /// The document with an odd value in one place.
    fn bend(&mut self, document: &Value) -> Value {
        let (mut document, place) = (document.clone(), self.place_in(document));
        *document.pointer_mut(&place).unwrap() = self.odd_value();
        document
    }

    /// A JSON pointer, found by a random walk so that shallow places come up often.
    fn place_in(&mut self, mut value: &Value) -> String {
        let mut pointer = String::new();
        while self.random.random_ratio(9, 10) {
            let children: Vec<_> = match value {
                Value::Object(map) => map.iter().map(|(key, child)| (key.replace('/', "~1"), child)).collect(),
                Value::Array(items) => items.iter().enumerate().map(|(at, child)| (at.to_string(), child)).collect(),
                _ => break,
            };
            let weight = |(_, child): &(String, &Value)| child.to_string().len().isqrt();
            let Ok((key, child)) = children.choose_weighted(&mut self.random, weight) else { break };
            pointer = format!("{pointer}/{key}");
            value = child;
        }
        pointer
    }

    fn odd_value(&mut self) -> Value {
        self.odd_values.choose(&mut self.random).unwrap().clone()
    }

    fn pick(&mut self, choices: &'static str, separator: char) -> &'static str {
        Vec::from_iter(choices.split(separator)).choose(&mut self.random).unwrap()
    }

    fn send(&mut self, request: Request<'_>) {
        let answer = request.send();
        if answer.code >= 500 {
            self.failures.push(answer.to_string());
        }
    }
}
