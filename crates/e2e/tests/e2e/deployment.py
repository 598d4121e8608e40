"""Takes a Deployment through its life with the API class that the argument names."""

import os
import sys

import yaml
from kubernetes import client, config, watch
from kubernetes.client.rest import ApiException

IS_RETIRED = sys.argv[1] == "ExtensionsV1beta1Api"
WEB = {"name": "web", "namespace": "default"}


def connect():
    # The old client's own loader needs a PyYAML that no longer builds.
    with open(os.environ["KUBECONFIG"]) as file:
        loader = config.kube_config.KubeConfigLoader(yaml.safe_load(file))
    configuration = client.Configuration()
    loader.load_and_set(configuration)
    return client.ApiClient(configuration)


def wait_for(list_function, accept):
    for event in watch.Watch().stream(list_function, "default", label_selector="app=web", timeout_seconds=40):
        if accept(event["object"]):
            return event["object"]
    raise AssertionError(f"{list_function.__name__} never showed what was awaited")


def image(workload):
    return workload.spec.template.spec.containers[0].image


def wait_for_revision(api, revision, wanted_image):
    def has_revision(deployment):
        return (deployment.metadata.annotations or {}).get("deployment.kubernetes.io/revision") == revision

    assert image(wait_for(api.list_namespaced_deployment, has_revision)) == wanted_image


def refusal(call):
    try:
        call()
    except ApiException as error:
        return error.status
    raise AssertionError("the call succeeded")


def create(api):
    labels = {"app": "web"}
    template = client.V1PodTemplateSpec(
        metadata=client.V1ObjectMeta(labels=labels),
        spec=client.V1PodSpec(containers=[client.V1Container(name="main", image="web:1")]),
    )
    metadata = client.V1ObjectMeta(name="web", labels=labels)
    if IS_RETIRED:
        spec = client.ExtensionsV1beta1DeploymentSpec(template=template)
        body = client.ExtensionsV1beta1Deployment(metadata=metadata, spec=spec)
    else:
        spec = client.V1DeploymentSpec(template=template, selector=client.V1LabelSelector(match_labels=labels))
        body = client.V1Deployment(metadata=metadata, spec=spec)
    created = api.create_namespaced_deployment("default", body)
    assert (created.spec.replicas, created.spec.selector.match_labels) == (1, labels)
    assert refusal(lambda: api.create_namespaced_deployment("default", body)) == 409
    wait_for_revision(api, "1", "web:1")
    return created


def scale(api):
    scaled = api.patch_namespaced_deployment_scale(**WEB, body={"spec": {"replicas": 2}})
    assert scaled.status.selector == ({"app": "web"} if IS_RETIRED else "app=web")
    wait_for(api.list_namespaced_replica_set, lambda replica_set: replica_set.status.replicas == 2)


def update(api, created):
    patch = {"spec": {"template": {"spec": {"containers": [{"name": "main", "image": "web:2"}]}}}}
    assert image(api.patch_namespaced_deployment(**WEB, body=patch)) == "web:2"
    wait_for_revision(api, "2", "web:2")
    assert refusal(lambda: api.replace_namespaced_deployment(**WEB, body=created)) == 409
    current = api.read_namespaced_deployment(**WEB)
    current.metadata.resource_version = None
    current.spec.min_ready_seconds = 5
    assert api.replace_namespaced_deployment(**WEB, body=current).spec.min_ready_seconds == 5


def roll_back(api):
    if IS_RETIRED:
        previous = client.ExtensionsV1beta1RollbackConfig(revision=0)
        body = client.ExtensionsV1beta1DeploymentRollback(name="web", rollback_to=previous)
        assert api.create_namespaced_deployment_rollback(**WEB, body=body).status == "Success"
    else:
        patch = [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "web:1"}]
        api.patch_namespaced_deployment(**WEB, body=patch)
    wait_for_revision(api, "3", "web:1")


def delete(api):
    assert [each.metadata.name for each in api.list_deployment_for_all_namespaces().items] == ["web"]
    api.delete_namespaced_deployment(**WEB, body=client.V1DeleteOptions(propagation_policy="Background"))
    assert refusal(lambda: api.read_namespaced_deployment(**WEB)) == 404


def main():
    connection = connect()
    assert client.VersionApi(connection).get_code().major == "1"
    api = getattr(client, sys.argv[1])(connection)
    created = create(api)
    scale(api)
    update(api, created)
    roll_back(api)
    delete(api)
    print("deleted")


main()
