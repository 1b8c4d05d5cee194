"""Deep module paths that Paddle programs import from, and the modules of ours that hold those names."""

#: A path under `paddle`, and the modules that it shows, in order of priority. A real module of that path
#: wins. `a.{b,c}` stands for two rows, and a row's parent must be a real package or another row.
PATHS: dict[str, str] = {
    # Tensors
    "tensor.{attribute,logic,manipulation,math,ops,search,stat}": "tensor",
    "tensor.to_string": "tensor.printing",
    "autograd.{autograd,backward_mode}": "autograd",
    "incubate.autograd.utils": "incubate.autograd.functional",
    "tensor.linalg": "tensor",
    # Distributions
    "distribution.{bernoulli,beta,binomial,categorical,cauchy,chi2,continuous_bernoulli,dirichlet}": "distribution",
    "distribution.{distribution,exponential,exponential_family,gamma,geometric,gumbel,independent}": "distribution",
    "distribution.{laplace,lkj_cholesky,lognormal,multinomial,multivariate_normal,normal,poisson}": "distribution",
    "distribution.{student_t,transformed_distribution,uniform}": "distribution",
    "distribution.transform": "distribution distribution.transform_base",
    # Layers
    "nn.layer": "nn",
    "nn.layer.{activation,common,container,conv,distance,layers,loss,norm,pooling,rnn,vision}": "nn",
    "nn.layer.transformer": "nn nn.transformer",
    "nn.decode": "nn",
    "nn.functional.{common,distance,extension,input,loss}": "nn.functional",
    "nn.initializer.{assign,constant,dirac,initializer,kaiming,normal,orthogonal,uniform,xavier}": "nn.initializer",
    "nn.initializer.lazy_init": "nn.lazy",
    "nn.utils.{spectral_norm_hook,transform_parameters,weight_norm_hook}": "nn.utils nn.utils.reparametrization",
    "incubate.nn.layer": "incubate.nn",
    "incubate.nn.layer.{fused_dropout_add,fused_ec_moe,fused_linear,fused_transformer}": "incubate.nn",
    "incubate.nn.functional.fused_transformer": "incubate.nn.functional",
    # Optimizers and AMP
    "fluid.dygraph.{amp,amp.auto_cast,amp.loss_scaler}": "amp amp.amp_lists",
    "fluid.contrib.mixed_precision": "static.amp",
    "fluid.contrib.mixed_precision.{decorator,fp16_lists,fp16_utils}": "static.amp static.amp.lists amp.amp_lists",
    "fluid.contrib.mixed_precision.amp_nn": "static.amp.amp_nn",
    "fluid.contrib.mixed_precision.bf16": "static.amp.bf16",
    "incubate.optimizer": "optimizer.averaging optimizer.lbfgs fluid.optimizer",
    "incubate.optimizer.{lookahead,modelaverage,lbfgs,line_search_dygraph}": "optimizer.averaging optimizer.lbfgs",
    "amp.auto_cast": "amp amp.amp_lists",
    "nn.utils.{clip_grad_norm_,clip_grad_value_}": "nn.utils",
    "static.amp.{fp16_lists,fp16_utils,decorator}": "static.amp static.amp.lists amp.amp_lists",
    "static.amp.bf16.{amp_lists,amp_utils,decorator}": "static.amp.bf16",
    "optimizer.{adadelta,adagrad,adam,adamax,adamw,lamb,momentum,optimizer,rmsprop,sgd}": "optimizer",
    # Data, models and vision
    "utils.{layers_utils,lazy_import,install_check}": "utils",
    "io.{dataloader,reader}": "io",
    "io.dataloader.{batch_sampler,collate,dataset,sampler,worker}": "io",
    "callbacks": "hapi.callbacks",
    "hapi.hub": "hub",
    "vision.transforms.transforms": "vision.transforms",
    "vision.datasets.{cifar,flowers,mnist,voc2012}": "vision.datasets",
    "vision.models.{lenet,squeezenet,vgg}": "vision.models.plain",
    "vision.models.{mobilenetv1,mobilenetv2,mobilenetv3,inceptionv3}": "vision.models",
    "profiler.utils": "profiler",
    "nn.quant.stub": "nn.quant",
    "quantization.{base_observer,base_quanter,ptq,qat}": "quantization",
    "quantization.wrapper": "quantization.quantize",
    "dataset": "utils.download",
    "dataset.common": "utils.download",
    "fluid.dataloader": "io",
    "fluid.dataloader.{batch_sampler,collate,dataset,sampler,worker}": "io",
    "framework.io": "io.checkpoints",
    # Static programs and fluid
    "fluid.compiler": "static",
    "static.nn.sequence_lod": "fluid.layers.sequence",
    "static.nn.{common,loss,metric}": "static.nn static static.nn.convolution",
    "fluid.layers.sequence_lod": "fluid.layers",
    "fluid.dygraph.{container,layers}": "nn",
    "fluid.dygraph.tracer": "fluid.tracer",
    "fluid.op": "testing.op",
    "fluid.param_attr": "nn.parameters static",
    "fluid.unique_name": "_core.unique_name",
    "fluid.dygraph.{dygraph_to_static,jit}": "jit jit.static_function",
    "fluid.dygraph.dygraph_to_static.program_translator": "jit.static_function jit.api",
    "jit.dy2static.utils": "jit.dy2static.places jit.dy2static.source",
    "jit.dy2static.program_translator": "jit.static_function jit.api",
    # Model files
    "static.io": "static.inference_models static.variable_io fluid.io",
    "fluid.dygraph.io": "jit.translated_layer",
    "framework.{io,io_utils}": "io.checkpoints fluid.io",
    # Distributed
    "distributed.fleet.base": "distributed.fleet",
    "distributed.fleet.base.role_maker": "distributed.fleet.role_maker",
    "distributed.fleet.base.distributed_strategy": "distributed.fleet.strategy",
    "distributed.passes.pass_base": "distributed.passes",
    # Framework
    "common_ops_import": "fluid.framework fluid.data_feeder fluid.layer_helper nn.parameters fluid.initializer",
    "framework.core": "fluid.core",
    "framework.{dtype,framework}": "_core.dtype",
    "utils.unique_name": "_core.unique_name",
}

#: Whole packages that Paddle renamed.
RENAMED = {"base": "fluid"}
