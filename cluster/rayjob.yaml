# Trains on four GPU nodes. Set the image and the bucket, then:
#   kubectl create secret generic sketchpipe-storage --from-env-file=aws.env
#   kubectl apply -f cluster/rayjob.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: sketchpipe
spec:
  entrypoint: >-
    sketchpipe train paper-clean --nodes 4 --address auto
    --data s3://BUCKET/data/clean --out s3://BUCKET/runs/paper-clean
    --set renderer=analytic --set vgg=vgg-small
  backoffLimit: 3  # if the head is lost, a new cluster resumes the run
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 60
  rayClusterSpec:
    rayVersion: "2.61.0"
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # it holds only the driver
      template:
        spec:
          containers:
            - name: ray-head
              image: sketchpipe:latest
              envFrom:
                - secretRef:
                    name: sketchpipe-storage
              resources:
                limits:
                  cpu: "2"
                  memory: 8Gi
    workerGroupSpecs:
      - groupName: gpu
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: ray-worker
                image: sketchpipe:latest
                envFrom:
                  - secretRef:
                      name: sketchpipe-storage
                resources:
                  limits:
                    cpu: "7"
                    memory: 24Gi
                    nvidia.com/gpu: "1"
